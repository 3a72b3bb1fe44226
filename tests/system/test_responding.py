"""A real agent kills, quarantines and isolates, under a real `vedette up`."""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.api import soon
from tests.support.namespaces import Namespace
from tests.support.proxy import program
from tests.support.samples import real_data
from tests.support.stack import VEDETTE
from tests.system.hosts import Network, reaches

pytestmark = pytest.mark.slow
AGENT = VEDETTE.with_name("vedette-agent")
UNIT = Path(__file__).parents[2] / "deploy/systemd/vedette-agent.service"
DROP_IN = UNIT.with_name("vedette-agent-allow.conf")
SIGMA_RULE = "proc_creation_lnx_crypto_mining"
CONTENT = b"A harmless file, whose hash is listed.\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
ACTIONS = ("kill_process", "quarantine_file", "isolate_host")
CANARY = "event.details.user == 'canary' && host.hostname == 'web-1'"
RULES = [
    {"type": "auto_respond", "config": {"trigger": on, "action": action, "requireApproval": True}}
    for on, action in (("suspicious_process", ACTIONS[0]), ("malware_detected", ACTIONS[1]))
] + [{"type": "custom", "config": {"condition": CANARY, "action": ACTIONS[2]}}]
LISTEN = "import socket, signal; s = socket.create_server(('', 80)); signal.pause()"


def within_the_units_capabilities():
    lines = re.findall(r"^CapabilityBoundingSet=(.*)", UNIT.read_text() + DROP_IN.read_text(), re.M)
    kept = "".join(f",+{each.removeprefix('CAP_').lower()}" for each in " ".join(lines).split())
    return ["setpriv", "--no-new-privs", "--inh-caps=-all", f"--bounding-set=-all{kept}"]


class Host:
    """Its agent has a pid namespace of its own, and so sees only what the test starts there."""

    def __init__(self, net, name, address, key, allow):
        self.net, self.address, self.folder = net, address, net.folder / name
        self.uploads, self.log = self.folder / "uploads", self.folder / "auth.log"
        self.uploads.mkdir(parents=True)
        self.log.touch()
        self.machine = net.machine(address)
        unshare = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", "echo; exec cat"]
        holder = subprocess.Popen(
            [*self.machine.prefix, *unshare], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._started = []
        net.callback(lambda: [each.communicate(timeout=60) for each in self._started])
        net.enter_context(holder)  # closing its input ends every process in the namespace
        holder.stdout.readline()
        first = int(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text())
        self.inside = Namespace(first, ["--net", "--mount", "--pid"])
        self.start(
            *within_the_units_capabilities(),
            *(AGENT, "--state", self.folder / "state", "--hostname", name, "--nftables"),
            *("--log", self.log, "--audit-log", self.folder / "none", "--watch", self.uploads),
            *(f"--allow={each}" for each in allow),
            VEDETTE_FLEET_URL=net.stack.url("fleet"),
            VEDETTE_CA_FILE=net.stack.env["VEDETTE_CA_FILE"],
            VEDETTE_TOKEN=key,
            no_proxy="*",
        )
        self.name = name

    def start(self, *command, **environment):
        command = [*self.inside.prefix, *command]
        self._started.append(
            subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | environment)
        )
        return self._started[-1]

    def wait_until_ready(self):
        listed = soon(
            lambda: [e for e in self.net.api("/api/agents") if e["hostname"] == self.name]
        )
        self.id = listed[0]["id"]
        soon(lambda: f"{len(RULES)} response rules" in self.command("status"))

    def detail(self):
        return self.net.api(f"/api/agents/{self.id}")

    def find(self, things, **query):
        pairs = "".join(f"&{name}={value}" for name, value in query.items())
        return self.net.api(f"/api/{things}?agentId={self.id}{pairs}")

    def request(self, action):
        (approval,) = soon(lambda: self.find("approvals", status="pending"))
        assert approval["action"] == action
        return f"/api/approvals/{approval['id']}"

    def action(self, action, status):
        (found,) = soon(lambda: self.find("actions", action=action, status=status))
        return found

    def command(self, *words):
        return self.inside.run(AGENT, *words, "--state", self.folder / "state").stdout


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    archive = real_data("sigmahq-linux-web.tar.gz")
    with Network(tmp_path_factory.mktemp("responding")) as network:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MANAGER_HEARTBEAT_TIMEOUT_MS", "4000")
            network.start_vedette()
        rules, hashes = network.folder / "sigma", network.folder / "hashes.txt"
        rules.mkdir()
        with tarfile.open(archive) as sigmahq:
            rule = sigmahq.extractfile(f"linux/process_creation/{SIGMA_RULE}.yml").read()
        (rules / f"{SIGMA_RULE}.yml").write_bytes(rule)
        hashes.write_text(f"{SHA256}\n")
        for words in (("rules", "sync", rules), ("import", hashes, "--category", "malware")):
            done = network.vedette(*words)
            assert done.returncode == 0, done.stderr
        network.api("/api/policy", {"name": "Respond", "org_id": "default", "rules": RULES})
        key = network.api("/api/keys", {"name": "installer", "role": "enroller"}, "account")["key"]
        network.willing = Host(network, "web-1", "192.0.2.21", key, ACTIONS)
        network.unwilling = Host(network, "web-2", "192.0.2.22", key, ())
        network.willing.wait_until_ready()
        network.unwilling.wait_until_ready()
        yield network


def start_a_supposed_miner(host):
    """Another user's shell that only waits, with a miner's option on its command line."""
    # The option is put together last, so that the rule describes none of the steps before.
    script = 'exec sh -c "read line" --donate-level=$0'
    return host.start("--setuid=4242", "--setgid=4242", "sh", "-c", script, "0")


def test_a_process_that_a_sigmahq_rule_describes_is_reported_and_once_approved_killed(net):
    host = net.willing
    miner, bystander = start_a_supposed_miner(host), host.start("sh", "-c", "read line")
    (event,) = soon(lambda: host.find("threats", type="suspicious_process"))
    assert event["sigmaRuleId"] == SIGMA_RULE
    request = host.request("kill_process")
    assert miner.poll() is None
    net.api(request, {"approve": True})
    assert (miner.wait(60), bystander.poll()) == (-signal.SIGKILL, None)
    assert host.action("kill_process", "done")["details"]["pid"] == event["details"]["pid"]


def test_a_file_with_a_listed_hash_is_quarantined_once_approved_and_restored(net):
    host = net.willing
    file, draft = host.uploads / "invoice.pdf", host.folder / "draft"
    draft.write_bytes(CONTENT)
    for each in (draft, host.uploads):
        os.chown(each, 4242, 4242)
    draft.chmod(0o6700)
    draft.rename(file)
    request = host.request("quarantine_file")
    assert file.exists()
    net.api(request, {"approve": True})
    action = host.action("quarantine_file", "active")
    assert (action["details"]["sha256"], list(host.uploads.iterdir())) == (SHA256, [])

    assert net.vedette("actions", "undo", action["id"]).returncode == 0
    host.action("quarantine_file", "undone")
    soon(lambda: len(host.find("threats", type="malware_detected")) >= 2)
    assert (file.read_bytes(), host.find("approvals", status="pending")) == (CONTENT, [])
    assert (file.stat().st_uid, file.stat().st_mode & 0o7777) == (4242, 0o6700)


def test_a_host_that_allows_nothing_reports_and_asks_for_nothing(net):
    host = net.unwilling
    miner, file = start_a_supposed_miner(host), host.uploads / "invoice.pdf"
    file.write_bytes(CONTENT)
    soon(
        lambda: (
            {"suspicious_process", "malware_detected"} <= {e["type"] for e in host.find("threats")}
        )
    )
    status, error = host.command("status"), soon(lambda: host.detail()["policyError"])
    for action in ACTIONS:
        assert f"not allowed on this host, which lacks --allow {action}" in status
        assert f"--allow {action}" in error
    assert (host.find("approvals"), host.find("actions")) == ([], [])
    assert (miner.poll(), file.exists()) == (None, True)
    again = net.api("/api/policy", {"name": "Respond", "org_id": "default", "rules": RULES})
    assert sum("1 of" in each and "allow" in each for each in again["warnings"]) == 3, again


def test_a_host_is_isolated_and_released_and_sends_heartbeats_throughout(net):
    host, visitor = net.willing, net.machine("198.51.100.7")
    host.start(sys.executable, "-c", LISTEN)
    net.start(visitor, sys.executable, "-c", LISTEN)

    def paths():
        return [reaches(visitor, host, 80), reaches(host.machine, visitor, 80)]

    def beats_twice():
        times = set()
        soon(lambda: times.add(host.detail()["lastHeartbeat"]) or len(times) > 2)

    soon(lambda: all(paths()))
    message = "sshd[7]: Failed password for canary from 203.0.113.5 port 4022 ssh2"
    with host.log.open("a") as log:
        log.write(f"{datetime.now().astimezone().isoformat()} web-1 {message}\n")
    action = host.action("isolate_host", "active")
    assert not any(paths())
    beats_twice()
    assert net.vedette("actions", "renew", action["id"], "3h").returncode == 0
    soon(lambda: host.action("isolate_host", "active")["endsAt"] > action["endsAt"])

    assert net.vedette("actions", "undo", action["id"]).returncode == 0
    host.action("isolate_host", "undone")
    soon(lambda: all(paths()))
    beats_twice()


def test_systemd_accepts_the_unit_with_its_drop_in(tmp_path):
    unit, drop_ins = tmp_path / UNIT.name, tmp_path / f"{UNIT.name}.d"
    unit.write_text(UNIT.read_text().replace("/opt/vedette-agent/bin", str(AGENT.parent)))
    drop_ins.mkdir()
    shutil.copy(DROP_IN, drop_ins)
    verified = subprocess.run(
        [program("systemd-analyze"), "verify", unit],
        env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"},
        capture_output=True,
        text=True,
    )
    assert (verified.returncode, f"{DROP_IN.name}:" in verified.stderr) == (0, False)
    assert re.search(r"CapabilityBoundingSet:.* cap_kill .*cap_net_admin", verified.stdout)
    assert "DynamicUser: no" in verified.stdout

import gzip
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.api import soon
from tests.support.samples import real_data

pytestmark = pytest.mark.slow


@pytest.fixture
def fleet(make_world):
    return make_world("fleet", MANAGER_HEARTBEAT_TIMEOUT_MS=2000).fleet


def publish(fleet, *others, **config):
    rule = {"type": "block_ip", "config": {"trigger": "brute_force"} | config}
    return fleet.post("/api/policy", {"name": "SSH", "rules": [rule, *others]})


def allow(fleet, value):
    return fleet.post("/api/allowlist", {"value": value, "reason": "Ours"})


def test_an_attack_on_one_host_protects_three_and_can_be_undone(fleet, start_host):
    log = gzip.decompress(real_data("honeypot/auth.log.gz").read_bytes())
    failures = Counter()
    pattern = r"(?:repeated (\d+) times: \[ )?Failed password for .* from (\S+) port"
    for times, address in re.findall(pattern, log.decode()):
        failures[address] += int(times or 1)
    attackers = {address for address, count in failures.items() if count >= 5}
    innocent = set(re.findall(r"Accepted \w+ for \S+ from (\S+)", log.decode())) - set(failures)
    assert attackers
    assert innocent
    publish(fleet, scope="fleet", threshold=5)
    hosts = [start_host(fleet, "attacked", "--log", "-")]
    hosts += [start_host(fleet, name) for name in ("running", "stopped")]
    attacked, running, stopped = [host.ready() for host in hosts]

    attacked.process.stdin.write(log)
    attacked.process.stdin.flush()

    soon(lambda: fleet.total("/api/threats") == failures.total())
    # Fleet takes one agent's word for 100 blocks an hour, and the log has a few more attackers.
    withheld = {block["value"] for block in fleet.get("/api/blocks", status="withheld")}
    assert withheld <= attackers
    attackers -= withheld
    assert len(attackers) == 100
    soon(lambda: all(host.blocked() == attackers for host in hosts))
    assert not innocent & running.blocked()

    assert stopped.stop() == 0
    pardoned = min(attackers)
    entry = allow(fleet, pardoned)

    def waiting():
        receipt = fleet.get(f"/api/allowlist/{entry['id']}")["receipt"]
        return [agent["hostname"] for agent in receipt["waiting"]]

    soon(lambda: waiting() == ["stopped"])
    assert attacked.blocked() == running.blocked() == attackers - {pardoned}
    stopped.start()
    soon(lambda: waiting() == [])
    assert stopped.blocked() == attackers - {pardoned}
    assert fleet.total("/api/agents") == 3


def test_a_host_rule_is_carried_out_and_what_cannot_be_is_reported(fleet, start_host):
    host = start_host(fleet, "web").ready()
    policy = publish(fleet, {"type": "custom"}, threshold=3)
    soon(lambda: "custom" in (host.detail()["policyError"] or ""))

    host.attack("203.0.113.6", 2)
    host.attack("203.0.113.5", 3)

    soon(lambda: host.blocked() == {"203.0.113.5"})
    soon(lambda: fleet.total("/api/threats") == 5)
    detail = host.detail()
    assert detail["activePolicyVersion"] == policy["version"]
    assert detail["memory"] > 0
    assert (host.state / "identity.json").stat().st_mode & 0o777 == 0o600

    fleet.delete(f"/api/agents/{detail['id']}")
    assert host.process.wait(30) == 1
    assert not (host.state / "identity.json").exists()


ATTACKER, BYSTANDER = "203.0.113.5", "203.0.113.6"
# The bystander sends last, so its datagram shows that the attacker's is not merely late.
PROBE = f"""
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("192.0.2.1", 0))
for source in ("{ATTACKER}", "{BYSTANDER}"):
    client = socket.socket(type=socket.SOCK_DGRAM)
    client.bind((source, 0))
    client.sendto(b"hello", server.getsockname())
while (source := server.recvfrom(16)[1][0]) != "{BYSTANDER}":
    print(source)
"""


@pytest.fixture
def inside():
    """The words that run a command in a new network namespace."""
    for program in ("nft", "ip", "unshare", "nsenter"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    steps = [f"ip address add {each} dev lo" for each in ("192.0.2.1", ATTACKER, BYSTANDER)]
    script = " && ".join(["ip link set lo up", *steps, "nft list ruleset", "echo ready", "cat"])
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("cannot use nftables in a network namespace")
        target = f"--target={holder.pid}"
        yield [shutil.which("nsenter"), target, "--user", "--net", "--preserve-credentials"]


def test_nftables_drops_a_blocked_address_until_it_is_allowed(inside, fleet, start_host, tmp_path):
    def heard():
        probe = [*inside, sys.executable, "-c", PROBE]
        return subprocess.check_output(probe, text=True, timeout=30).split()

    # The only nft on the agent's path acts in the namespace, never on this machine's firewall.
    nft = tmp_path / "bin" / "nft"
    nft.parent.mkdir()
    nft.write_text(f'#!/bin/sh\nexec {shlex.join([*inside, shutil.which("nft")])} "$@"\n')
    nft.chmod(0o755)
    host = start_host(fleet, "web", "--nftables", PATH=str(nft.parent)).ready()
    assert heard() == [ATTACKER]

    for value in ("2001:db8::5", ATTACKER):
        block = fleet.post("/api/blocks", {"value": value, "reason": "Testing"})
    soon(lambda: fleet.get(f"/api/blocks/{block['id']}")["receipt"]["confirmed"] == 1)
    assert heard() == []
    assert host.blocked() == {"2001:db8::5", ATTACKER}

    allow(fleet, ATTACKER)
    soon(lambda: heard() == [ATTACKER])

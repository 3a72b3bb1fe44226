import gzip
import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

from tests.agent.conftest import COMMAND
from tests.support.api import soon, soon_passes
from tests.support.links import link_to
from tests.support.namespaces import namespace
from tests.support.samples import real_data

pytestmark = pytest.mark.slow
RELEASE = "0ecfdb9"
ATTACKER, BYSTANDER = "203.0.113.5", "203.0.113.6"


@pytest.fixture
def world(make_world):
    return make_world("fleet", MANAGER_HEARTBEAT_TIMEOUT_MS=2000)


@pytest.fixture
def fleet(world):
    return world.fleet


def publish(fleet, *others, **config):
    rule = {"type": "block_ip", "config": {"trigger": "brute_force"} | config}
    return fleet.post("/api/policy", {"name": "SSH", "rules": [rule, *others]})


def allow(fleet, value):
    return fleet.post("/api/allowlist", {"value": value, "reason": "Ours"})


def block(fleet, value, **fields):
    made = fleet.post("/api/blocks", {"value": value, "reason": "Testing"} | fields)
    return f"/api/blocks/{made['id']}"


def test_a_real_attack_on_one_host_protects_three_and_can_be_undone(fleet, start_host):
    log = gzip.decompress(real_data("honeypot/auth.log.gz").read_bytes()).decode()
    failures = Counter()
    pattern = r"(?:repeated (\d+) times: \[ )?Failed password for .* from (\S+) port"
    for times, address in re.findall(pattern, log):
        failures[address] += int(times or 1)
    users = set(re.findall(r"Accepted \w+ for \S+ from (\S+)", log))
    attackers = {address for address, count in failures.items() if count >= 5} - users
    # The log's own times are months old, and span weeks.
    publish(fleet, scope="fleet", threshold=5, window="400d")
    hosts = [start_host(fleet, "attacked", "--log", "-")]
    hosts += [start_host(fleet, name) for name in ("running", "stopped")]
    attacked, running, stopped = [host.ready() for host in hosts]

    last = "Failed password for root from 192.0.2.1 port 1 ssh2"
    attacked.process.stdin.write(f"{log}{last}\n".encode())
    attacked.process.stdin.flush()

    soon(lambda: fleet.total("/api/threats", indicator="192.0.2.1") == 1)
    assert fleet.total("/api/threats", type="brute_force") > failures.total()
    # Fleet takes one agent's word for 100 blocks an hour, and the log has a few more attackers.
    blocked, withheld = (
        {each["value"] for each in fleet.get("/api/blocks", status=status, limit=200)}
        for status in ("active", "withheld")
    )
    assert len(blocked) == 100
    assert attackers <= blocked | withheld
    soon(lambda: all(host.blocked() == blocked for host in hosts))
    assert not (users - failures.keys()) & blocked

    assert stopped.stop() == 0
    pardoned = min(blocked)
    entry = allow(fleet, pardoned)

    def waiting():
        receipt = fleet.get(f"/api/allowlist/{entry['id']}")["receipt"]
        return [agent["hostname"] for agent in receipt["waiting"]]

    soon(lambda: waiting() == ["stopped"])
    assert attacked.blocked() == running.blocked() == blocked - {pardoned}
    stopped.start()
    soon(lambda: waiting() == [])
    assert stopped.blocked() == blocked - {pardoned}
    assert fleet.total("/api/agents") == 3


def test_a_host_rule_is_carried_out_shown_and_undone(fleet, start_host):
    host = start_host(fleet, "web").ready()
    start_host(fleet, "office", "--never-block", "198.51.100.0/24").ready()
    policy = publish(fleet, {"type": "custom"}, threshold=3)
    soon(lambda: "custom" in (host.detail()["policyError"] or ""))
    soon(lambda: any("198.51.100.0/24" in f.read_text() for f in host.state.glob("protection.*")))

    host.attack(BYSTANDER, 2)
    for address in ("198.51.100.7", "8.8.8.8", ATTACKER):
        host.attack(address, 3)

    soon(lambda: host.blocked() == {ATTACKER})
    soon(lambda: fleet.total("/api/threats") == 11)
    soon(lambda: fleet.total("/api/blocks") == 1)
    (shown,) = fleet.get("/api/blocks")
    assert (shown["scope"], shown["hostname"], shown["policyVersion"]) == ("host", "web", "v1")
    detail = host.detail()
    assert (detail["activePolicyVersion"], detail["watching"]) == (policy["version"], True)
    assert (detail["enforcing"], "--nftables" in detail["enforcementError"]) == (False, True)
    assert (detail["memory"] > 0, "127.0.0.1" in detail["addresses"]) == (True, True)
    assert (host.state / "identity.json").stat().st_mode & 0o777 == 0o600

    fleet.delete(f"/api/blocks/{shown['id']}")
    soon(lambda: host.blocked() == set())
    fleet.post(f"/api/policy/{policy['id']}/withdraw")
    soon(
        lambda: (host.detail()["activePolicyVersion"], host.detail()["policyError"]) == (None, None)
    )


def test_status_shows_what_the_agent_reads_runs_and_blocks(fleet, start_host):
    block(fleet, BYSTANDER)
    publish(fleet, threshold=3)
    host = start_host(fleet, "web").ready()
    soon(lambda: host.detail()["activePolicyVersion"])
    host.attack(ATTACKER, 3)
    host.write(f"Received disconnect from {BYSTANDER} port 4022:11: Bye Bye")

    def shows_all():
        shown = host.command("status").stdout
        assert re.search(rf"{host.log} \(.*\): 4 lines read, 3 matched", shown)
        assert "1 from fleet and 1 of this host's own, NOT dropped" in shown
        assert re.search(rf"{ATTACKER} until .*: 3 or more brute_force events", shown)
        assert re.search(r"last contact \d+ s ago\nSpool +0 events", shown)

    soon_passes(shows_all)
    (hit,) = soon(lambda: fleet.get("/api/threats", type="blocklist_hit"))
    assert BYSTANDER in hit["details"].values()
    host.stop()
    stopped = host.command("status", "--json")
    assert (stopped.returncode, json.loads(stopped.stdout)["running"]) == (1, False)


def test_what_is_logged_during_a_restart_is_reported_once_with_its_own_time(
    fleet, start_host, tmp_path
):
    second = tmp_path / "second.log"
    host = start_host(fleet, "web", "--log", second).ready()
    assert (host.detail()["watching"], str(second) in host.detail()["watchError"]) == (False, True)
    host.attack(ATTACKER, 1, log=second)
    soon(lambda: host.detail()["watching"] and fleet.total("/api/threats") == 1)
    host.stop()
    then = datetime.now().astimezone().replace(microsecond=0) - timedelta(hours=3)
    host.attack(BYSTANDER, 2, at=then)
    host.start()
    host.attack(ATTACKER, 1, log=second)
    soon(lambda: fleet.total("/api/threats") == 4)
    times = [each["timestamp"] for each in fleet.get("/api/threats", indicator=BYSTANDER)]
    assert list(map(datetime.fromisoformat, times)) == [then] * 2


def test_a_host_can_be_told_to_vouch_for_nobody(fleet, start_host):
    start_host(fleet, "git", VEDETTE_AGENT_NO_VOUCH="true").ready().sign_in(ATTACKER, "git")
    start_host(fleet, "web").ready().sign_in(BYSTANDER, "alice")
    soon(
        lambda: all(fleet.get("/api/why", value=each)["activity"] for each in (ATTACKER, BYSTANDER))
    )
    spared = [
        bool(fleet.get("/api/why", value=each)["exemptions"]) for each in (ATTACKER, BYSTANDER)
    ]
    assert spared == [False, True]


def test_a_block_ends_on_time_while_fleet_is_away(world, fleet, start_host):
    host = start_host(fleet, "web").ready()
    block(fleet, BYSTANDER)
    block(fleet, ATTACKER, duration="6s")
    soon(lambda: host.blocked() == {ATTACKER, BYSTANDER})
    world.stop()
    soon(lambda: host.blocked() == {BYSTANDER})


def test_a_copied_agent_becomes_a_second_one(fleet, start_host, tmp_path):
    original = start_host(fleet, "original", "--tag", "web").ready()
    own = original.id
    shutil.copytree(original.state, tmp_path / "copy/state")
    copy = start_host(fleet, "copy")
    soon(lambda: copy.id != own and copy.detail()["bundleVersion"] is not None)
    assert (original.id, original.detail()["hostname"]) == (own, "original")
    assert (copy.detail()["hostname"], copy.detail()["tags"]) == ("copy", ["web"])
    for host in (original, copy):
        host.stop()
        host.start()
        host.attack(ATTACKER, 1)
    soon(lambda: fleet.total("/api/threats") == 2)
    assert fleet.total("/api/agents") == 2


def test_a_copy_on_another_machine_leaves_a_stopped_original_alone(fleet, start_host, tmp_path):
    with namespace() as one, namespace() as other:
        if not Path("/etc/machine-id").exists():
            pytest.skip("this machine has no /etc/machine-id")
        for number, machine in enumerate((one, other)):
            (file := tmp_path / f"id{number}").write_text(f"{number:032}\n")
            machine.sh(f"mount --bind {file} /etc/machine-id")
        original = start_host(fleet, "original", program=[*mounts_of(one), COMMAND]).ready()
        original.stop()
        shutil.copytree(original.state, tmp_path / "copy/state")
        start_host(fleet, "copy", program=[*mounts_of(other), COMMAND])
        soon(
            lambda: [each["hostname"] for each in fleet.get("/api/agents")] == ["copy", "original"]
        )


def mounts_of(machine):
    """This machine's network, so that the agent reaches fleet."""
    return [word for word in machine.prefix if word != "--net"]


def test_an_agent_that_was_removed_for_its_silence_returns(world, fleet, start_host):
    host = start_host(fleet, "web").ready()
    before = host.id
    host.stop()
    world.sql("fleet", "UPDATE agents SET status = 'offline'")
    world.clock.advance(days=31)
    soon(lambda: fleet.total("/api/agents") == 0)
    host.start()
    soon(lambda: host.id != before)
    host.ready()


@pytest.mark.parametrize(
    ("damaged", "same_agent"),
    [
        (["protection.json", "spool.db", "positions.json", "identity.json"], True),
        (["identity.json", "identity.copy.json"], False),
    ],
)
def test_damaged_files_are_told_of_and_made_good(fleet, start_host, damaged, same_agent):
    publish(fleet, threshold=1)
    block(fleet, BYSTANDER)
    host = start_host(fleet, "web").ready()
    host.attack(ATTACKER, 1)
    soon(lambda: fleet.total("/api/blocks") == 2 and fleet.total("/api/threats") == 1)
    before = host.id
    host.stop()
    for name in damaged:
        (host.state / name).write_bytes(b"\xff\0rubbish" * 999)
    for journal in host.state.glob("spool.db-*"):
        journal.unlink()
    host.start()

    def told():
        newest = fleet.get("/api/agents")[0]["id"]
        return sorted(each.split()[0] for each in fleet.get(f"/api/agents/{newest}")["problems"])

    soon(lambda: told() == sorted(damaged))
    host.attack("203.0.113.7", 1)
    block(fleet, "203.0.113.8")
    soon(lambda: host.blocked() == {ATTACKER, BYSTANDER, "203.0.113.7", "203.0.113.8"})
    soon(lambda: fleet.total("/api/threats") == 2)
    assert (host.id == before) == same_agent


def test_with_everything_damaged_and_fleet_away_the_agent_goes_on_blocking(
    world, fleet, start_host
):
    block(fleet, ATTACKER)
    host = start_host(fleet, "web").ready()
    host.stop()
    world.stop()
    for file in set(host.state.iterdir()) - {host.state / "blocked.txt"}:
        file.write_text("rubbish")
    host.start()
    soon(lambda: ATTACKER in (host.state / "protection.json").read_text())
    assert (host.process.poll(), host.blocked()) == (None, {ATTACKER})


def test_a_full_disk_stops_neither_the_firewall_nor_the_reports(fleet, start_host, tmp_path):
    with namespace() as inside:
        inside.gated_nft(tmp_path / "bin")
        (disk := tmp_path / "web/state").mkdir(parents=True)
        inside.sh(f"mount -t tmpfs -o size=1m full {disk}")
        # The agent is in that user namespace already, and nsenter refuses to join it again.
        nft = tmp_path / "bin/nft"
        nft.write_text(nft.read_text().replace(" --mount --user --preserve-credentials", ""))
        program = [*mounts_of(inside), COMMAND]
        options = "--nftables", "--block-file", disk / "blocked.txt"
        host = start_host(fleet, "web", *options, program=program, PATH=str(nft.parent))

        def detail():
            agents = fleet.get("/api/agents")
            assert len(agents) == 1
            return fleet.get(f"/api/agents/{agents[0]['id']}")

        failures = partial(fleet.total, "/api/threats", type="brute_force")
        soon(lambda: detail()["bundleVersion"] is not None)
        for number, address in enumerate((ATTACKER, BYSTANDER)):
            inside.sh(f"cat /dev/zero >> {disk}/filler || true")
            if number:
                host.stop()
                inside.sh(f"cat /dev/zero >> {disk}/filler || true")
                host.start()
            path = block(fleet, address)
            soon(lambda path=path: fleet.get(path)["receipt"]["confirmed"] == 1)
            assert address in inside.sh("nft list ruleset")
            host.attack(address, 1)
            soon(lambda address=address: failures(indicator=address) == 1)
            soon(lambda: "No space" in "".join(detail()["problems"]))
            assert "blocked.txt: No space" in detail()["enforcementError"]
        assert failures() == 2

        inside.sh(f"rm {disk}/filler")
        host.attack(ATTACKER, 1)
        soon(lambda: (detail()["problems"], detail()["enforcementError"]) == ([], None))
        assert inside.sh(f"cat {disk}/blocked.txt").split() == [ATTACKER, BYSTANDER]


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
def firewall(tmp_path):
    """The only nft on an agent's `path` acts in a namespace, never on this machine's firewall."""
    with namespace() as inside:
        for address in ("192.0.2.1", ATTACKER, BYSTANDER):
            inside.sh(f"ip address add {address} dev lo")
        inside.gated_nft(tmp_path / "bin")
        inside.path = str(tmp_path / "bin")
        inside.heard = lambda: inside.run(sys.executable, "-c", PROBE, check=True).stdout.split()
        yield inside


def test_nftables_drops_an_address_though_the_block_file_cannot_be_written(
    firewall, fleet, start_host
):
    options = "--nftables", "--block-file", "/no/such/folder/blocked.txt"
    host = start_host(fleet, "web", *options, PATH=firewall.path).ready()
    assert firewall.heard() == [ATTACKER]

    path = block(fleet, ATTACKER)
    soon(lambda: fleet.get(path)["receipt"]["confirmed"] == 1)
    assert firewall.heard() == []
    assert "/no/such/folder/blocked.txt" in host.detail()["enforcementError"]

    firewall.sh("nft flush ruleset")
    soon(lambda: firewall.heard() == [])
    allow(fleet, ATTACKER)
    soon(lambda: firewall.heard() == [ATTACKER])

    path = block(fleet, "203.0.113.7")
    soon(lambda: fleet.get(path)["receipt"]["confirmed"] == 1)
    assert host.stop() == 0
    soon(lambda: fleet.get(path)["receipt"]["confirmed"] == 0)
    assert host.detail()["enforcementError"] == "The agent has been stopped."


def test_beside_nftables_there_is_no_block_file_unless_one_is_named(
    firewall, fleet, start_host, tmp_path
):
    block(fleet, ATTACKER)
    (shared := tmp_path / "shared").mkdir()
    settings = {"PATH": firewall.path, "VEDETTE_AGENT_BLOCK_FOLDER": str(shared)}
    host = start_host(fleet, "web", "--nftables", **settings).ready()
    assert (firewall.heard(), host.blocked(), list(shared.iterdir())) == ([], None, [])

    start_host(fleet, "trial", **settings).ready()
    assert (shared / "blocked.txt").read_text() == f"{ATTACKER}\n"


def test_a_block_file_from_before_nftables_was_added_is_kept_up_to_date(
    firewall, fleet, start_host, tmp_path
):
    (shared := tmp_path / "shared").mkdir()
    (file := shared / "blocked.txt").write_text(f"{BYSTANDER}\n")
    block(fleet, ATTACKER)
    start_host(fleet, "web", "--nftables", "--block-folder", shared, PATH=firewall.path).ready()
    soon(lambda: file.read_text() == f"{ATTACKER}\n")


def test_a_new_block_holds_ahead_of_its_update_but_not_past_its_lifting(fleet, start_host):
    address = fleet.client.base_url
    with link_to(address.host, address.port) as link:
        host = start_host(fleet, "web", "--fleet-url", f"http://127.0.0.1:{link.port}").ready()
        # By the second of these, the agent has surely fetched an update since its stream opened.
        for earlier in ("203.0.113.1", "203.0.113.2"):
            path = block(fleet, earlier)
            soon(lambda path=path: not fleet.get(path)["receipt"]["waiting"])
        link.alter = lambda data: data.replace(b"agent-update", b"nothing-here")
        path = block(fleet, ATTACKER)
        soon(lambda: ATTACKER in host.blocked())
        assert fleet.get(path)["receipt"]["counts"]["waiting"] == 1
        fleet.delete(path)
        soon(lambda: ATTACKER not in host.blocked())


def test_starting_without_nftables_lifts_the_blocks_but_not_another_agents(
    firewall, fleet, start_host
):
    block(fleet, ATTACKER)
    host = start_host(fleet, "web", "--nftables", PATH=firewall.path).ready()
    start_host(fleet, "trial", PATH=firewall.path).ready()
    host.stop()
    assert firewall.heard() == []

    host.options.remove("--nftables")
    host.start()
    soon(lambda: firewall.heard() == [ATTACKER])


def test_removal_by_a_person_is_final_until_undone_on_the_host(
    firewall, fleet, start_host, tmp_path
):
    block(fleet, ATTACKER)
    options = "--nftables", "--block-file", tmp_path / "web/state/blocked.txt"
    host = start_host(fleet, "web", *options, PATH=firewall.path).ready()
    assert firewall.heard() == []

    fleet.delete(f"/api/agents/{host.id}")

    assert host.wait() == 1
    assert (firewall.sh("nft list ruleset"), host.blocked()) == ("", set())
    assert not list(host.state.glob("identity*"))
    host.start()
    assert (host.wait(), fleet.total("/api/agents")) == (1, 0)
    (host.state / "removed").unlink()
    host.start()
    host.ready()
    assert firewall.heard() == []


@pytest.fixture
def released(tmp_path):
    """The variables that make vedette-agent the released one, with its client and schema."""
    sources = ["deploy/agent/src", "shared/client/src", "shared/schema/src"]
    archive = ["git", "archive", f"--output={tmp_path / 'released.tar'}", RELEASE, *sources]
    if subprocess.run(archive, cwd=Path(__file__).parents[2]).returncode:
        pytest.skip(f"this checkout does not have the commit {RELEASE}")
    with tarfile.open(tmp_path / "released.tar") as tar:
        tar.extractall(tmp_path / "released", filter="data")
    return {"PYTHONPATH": ":".join(str(tmp_path / "released" / each) for each in sources)}


def test_the_released_agent_works_and_its_state_opens(firewall, fleet, start_host, released):
    publish(fleet, {"type": "block_ip", "config": {"threshold": 1}}, scope="fleet", threshold=2)
    host = start_host(fleet, "web", "--nftables", PATH=firewall.path, **released).ready()
    own, before = "203.0.113.7", host.id
    host.attack(own, 1)
    host.attack(ATTACKER, 2)
    soon(lambda: fleet.total("/api/blocks") == 1)
    path = f"/api/blocks/{fleet.get('/api/blocks')[0]['id']}"
    soon(lambda: fleet.get(path)["receipt"]["counts"]["notEnforcing"] == 1)
    assert (host.detail()["version"], firewall.heard()) == ("0.1.0", [])
    assert host.blocked() == {own, ATTACKER}

    host.stop()
    del host.environment["PYTHONPATH"], host.environment["VEDETTE_TOKEN"]
    host.start()

    soon(lambda: fleet.get(path)["receipt"]["confirmed"] == 1)
    soon(lambda: fleet.total("/api/blocks", scope="host") == 2)
    assert (host.id, host.detail()["problems"], firewall.heard()) == (before, [], [])
    assert host.blocked() == {own, ATTACKER}

"""Isolating a host, with real nftables in namespaces of the test's own."""

import json
import os
import subprocess
import sys
import time
from datetime import datetime
from types import SimpleNamespace

import pytest

from tests.agent.responding import finding, rule
from tests.agent.updates import update
from tests.support.api import soon
from tests.support.namespaces import namespace
from vedette_agent.heartbeat import first_hop
from vedette_agent.responses import isolation
from vedette_schema.fleet import AgentEvent
from vedette_schema.wire import Timestamp

pytestmark = pytest.mark.slow
HOST, HOST6 = "192.0.2.1", "2001:db8::1"
PEERS = {
    "fleet": "192.0.2.10",
    "never": "192.0.2.11",
    "never6": "2001:db8::11",
    "allowlisted": "192.0.2.12",
    "known": "192.0.2.13",
    "signed-in": "203.0.113.14",
    "resolver": "192.0.2.53",
    "stranger": "192.0.2.66",
    "stranger6": "2001:db8::66",
}
LIFELINES = ("fleet", "never", "never6", "allowlisted", "known", "signed-in")
# Connections from the host to a peer's port, and from a peer to the host's sshd.
OPEN = {f"{name} {way}" for name in PEERS for way in ("53", "443", "in")}
ISOLATED = {each for each in OPEN if each.split()[0] in LIFELINES} | {"resolver 53"}
LISTEN = """import socket, sys
held = [socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True, backlog=4096)
        for port in (22, 53, 443)]
sys.stdin.read()"""
# Only a dropped packet leaves a connection between two namespaces waiting.
CONNECT = """import select, socket, sys, time
tries = {}
for name, source, target, port in (each.split(",") for each in sys.argv[1:]):
    tries[name] = one = socket.socket(socket.AF_INET6 if ":" in target else socket.AF_INET)
    one.setblocking(False)
    one.bind((source, 0))
    one.connect_ex((target, int(port)))
time.sleep(0.1)
done = select.select([], tries.values(), [], 0)[1]
for name, one in tries.items():
    if one in done and not one.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
        print(name)"""


def own(address):
    return HOST6 if ":" in address else HOST


@pytest.fixture(scope="module")
def net():
    if os.geteuid():
        pytest.skip("joining two namespaces needs root")
    with namespace(as_root=True) as host, namespace(as_root=True) as peers:
        host.sh(f"ip link add eth0 type veth peer name eth0 netns {peers.pid}")
        for side, addresses in ((host, [HOST, HOST6]), (peers, PEERS.values())):
            for each in addresses:
                side.sh(f"ip address add {each}{'/64 nodad' if ':' in each else ''} dev eth0")
            side.sh("ip link set eth0 up; ip route add default dev eth0")
        listen = [sys.executable, "-c", LISTEN]
        with (
            subprocess.Popen([*host.prefix, *listen], stdin=subprocess.PIPE),
            subprocess.Popen([*peers.prefix, *listen], stdin=subprocess.PIPE),
        ):
            made = SimpleNamespace(host=host, peers=peers)
            reaches(made, OPEN)
            yield made


@pytest.fixture
def guard(guard, net, tmp_path, monkeypatch):
    guard.gate = net.host.gated_nft(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    (tmp_path / "resolv.conf").write_text(f"search example\nnameserver {PEERS['resolver']}\n")
    monkeypatch.setattr(isolation, "RESOLVER_FILES", [tmp_path / "resolv.conf"])
    yield guard
    guard.gate.unlink(missing_ok=True)
    isolation.release()


def start(guard, *rules, **options):
    guard.start(*rules, never=[PEERS["never"], PEERS["never6"]], **options)
    protection = guard.protection
    protection.set_addresses({HOST, HOST6}, {PEERS["fleet"]})
    spared = update("1", full=True)
    spared.allowlist, spared.spared.known = [PEERS["allowlisted"]], [PEERS["known"]]
    protection.apply_update(spared)
    details = {"clientIp": PEERS["signed-in"], "user": "alice", "service": "ssh"}
    protection.count(AgentEvent("sign_in", "low", details, Timestamp.of(time.time())))


def isolate(guard, **config):
    start(guard, rule("isolate_host", **config))
    guard.see(finding())


def reaches(net, expected):
    def connected():
        out = [f"{n} {port},{own(a)},{a},{port}" for n, a in PEERS.items() for port in (53, 443)]
        back = [f"{name} in,{each},{own(each)},22" for name, each in PEERS.items()]
        said = net.host.run(sys.executable, "-Sc", CONNECT, *out).stdout
        said += net.peers.run(sys.executable, "-Sc", CONNECT, *back).stdout
        assert set(said.splitlines()) == expected
        return True

    soon(connected, seconds=20)


def tables(net):
    return net.host.sh("nft list tables")


def seconds_left(net):
    """By the kernel's count."""
    listing = json.loads(net.host.sh(f"nft --json list set {isolation.TABLE} isolated"))
    return listing["nftables"][1]["set"]["elem"][0]["elem"]["expires"]


def test_once_approved_only_the_lifelines_are_left_until_fleet_undoes_it(guard, net):
    isolate(guard, requireApproval=True)
    guard.see(finding())
    assert tables(net) == ""
    guard.decide()
    reaches(net, ISOLATED)
    guard.order("undo")
    reaches(net, OPEN)
    guard.see(finding())
    assert (guard.outcomes(), tables(net)) == ([("undone", "It was undone from fleet.")], "")
    assert len(guard.approvals()) == 1


def test_it_ends_by_itself_while_the_agent_is_dead(guard, net):
    isolate(guard, duration="2s")
    assert ("vedette_isolation" in tables(net), len(guard.actions(status="active"))) == (True, 1)
    reaches(net, OPEN)
    assert guard.undo().output.startswith("Nothing is quarantined, and the host is not isolated")
    start(guard)
    guard.see()
    assert (guard.outcomes(), tables(net)) == ([("expired", "Its time ran out.")], "")


def test_a_rule_isolates_for_a_day_at_most_and_renewals_for_a_week(guard, net):
    isolate(guard, duration="30d")
    assert 86_000 < seconds_left(net) <= 86_400
    guard.order("renew", {"duration": "2d"})
    (action,) = guard.actions()
    length = datetime.fromisoformat(action["endsAt"]) - datetime.fromisoformat(action["at"])
    assert (length.days, action["orderKind"]) == (2, None)
    assert 172_000 < seconds_left(net) <= 172_801
    guard.protection.set_fleet_time(time.time() - 86_400)  # as if a day had gone by
    guard.order("renew", {"duration": "7d"})
    assert guard.outcomes() == [("active", "It was renewed as far as the host permits.")]
    assert seconds_left(net) <= 7 * 86_400


def test_it_is_ended_on_the_host_with_no_fleet_or_agent(guard, net):
    isolate(guard)
    assert " isolation until " in guard.undo().output
    assert guard.undo("isolation").output == "The isolation has ended.\n"
    assert tables(net) == ""
    start(guard)
    guard.see(finding())
    assert (guard.outcomes(), tables(net)) == ([("undone", "It was undone on the host.")], "")


def test_it_is_ended_on_the_host_though_its_record_is_damaged(guard, net):
    isolate(guard)
    next(guard.folder.glob("responses/*.json")).write_text("{")
    assert (guard.undo("isolation").exit_code, tables(net)) == (0, "")


def test_it_is_put_back_after_a_flush_or_a_reboot_and_follows_fleets_address(guard, net):
    isolate(guard)
    for recover in (lambda: None, lambda: start(guard)):
        net.host.sh("nft flush ruleset")
        recover()
        soon(lambda: guard.see() or tables(net))
        reaches(net, ISOLATED)
    guard.protection.set_addresses({HOST}, {PEERS["stranger"]})
    guard.see()
    reaches(net, {each.replace("fleet", "stranger") for each in ISOLATED})


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda guard: start(guard, allow=()), "The host no longer allows isolate_host."),
        (lambda guard: guard.responder.remove(), "The agent was removed from fleet."),
    ],
)
def test_it_ends_with_the_owners_leave_or_the_agents_removal(guard, net, change, reason):
    isolate(guard)
    change(guard)
    guard.see()
    assert (guard.outcomes(), tables(net)) == ([("undone", reason)], "")


def test_a_host_that_does_not_know_fleets_address_is_not_isolated(guard, net):
    guard.start(rule("isolate_host"))
    guard.see(finding())
    reason = "Fleet's address is not known, so isolating would cut it off."
    assert (guard.outcomes(), tables(net)) == ([("refused", reason)], "")


def test_a_failure_of_nft_is_reported_and_leaves_nothing_in_force(guard):
    guard.gate.touch()
    isolate(guard)
    assert (guard.outcomes(), guard.responder.in_force()) == ([("failed", "no")], [])


@pytest.mark.parametrize(
    ("url", "bypassed", "expected"),
    [
        ("https://fleet.example:8443", "", "proxy.example"),
        ("https://fleet.example:8443", "fleet.example", "fleet.example"),
        ("https://127.0.0.1:8443", "", "127.0.0.1"),
    ],
)
def test_behind_a_proxy_the_lifeline_is_the_proxy(monkeypatch, url, bypassed, expected):
    monkeypatch.setenv("https_proxy", "http://user:secret@proxy.example:3128")
    monkeypatch.setenv("no_proxy", bypassed)
    assert first_hop(url) == expected

"""Real sshd, ssh, journald and nftables on three hosts, under the manual's policy."""

import signal
from types import SimpleNamespace

import pytest

from tests.support.api import soon, soon_passes
from tests.system.hosts import PASSWORD, Network, reaches

pytestmark = pytest.mark.slow
RULE = {"trigger": "brute_force", "threshold": 5, "window": "10m", "duration": "1d"}


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    with Network(tmp_path_factory.mktemp("hosts")) as network:
        network.start_vedette()
        rules = [{"type": "block_ip", "config": RULE | {"scope": s}} for s in ("fleet", "host")]
        network.api("/api/policy", {"name": "SSH", "org_id": "default", "rules": rules})
        key = network.api("/api/keys", {"name": "installer", "role": "enroller"}, "account")["key"]
        network.hosts = [
            network.host("web-1", "192.0.2.21", key, journal=True),
            network.host("web-2", "192.0.2.22", key, pam=True),
            network.host("web-3", "192.0.2.23", key),
        ]
        soon(lambda: [each["watching"] for each in network.api("/api/agents")] == [True] * 3)
        yield network


def has_events(net, visitor, expected):
    activity = net.api(f"/api/why?value={visitor.address}")["activity"]
    # A line that is read just after the address was blocked is also a hit, and that is a race.
    sure = [each for each in activity if each["type"] != "blocklist_hit"]
    assert {(each["hostname"], each["type"]): each["count"] for each in sure} == expected


def test_a_user_who_mistypes_and_signs_in_on_three_hosts_is_never_dropped(net):
    user = net.machine("198.51.100.7")
    for host in net.hosts * 2:
        assert net.ssh(user, host, "wrong", "still wrong", PASSWORD)

    counts = {"brute_force": 4, "sign_in": 2}
    expected = {(f"web-{n}", kind): counts[kind] for n in (1, 2, 3) for kind in counts}
    soon_passes(lambda: has_events(net, user, expected))
    assert all(reaches(user, host) for host in net.hosts)
    assert net.api(f"/api/blocks?value={user.address}&status=active") == []
    assert net.api(f"/api/iocs/{user.address}", service="intel")["status"] == "unknown"
    why = net.vedette("why", user.address).stdout
    assert ("is not blocked" in why, "Somebody signed in from it" in why) == (True, True)


def test_an_attacker_is_dropped_everywhere_until_he_is_unblocked(net):
    attacker = net.machine("203.0.113.5")

    def open_ports():
        return [reaches(attacker, host, port) for host in net.hosts for port in (22, 2222)]

    soon(lambda: all(open_ports()))
    assert not net.ssh(attacker, net.hosts[0], *"abcde", user="admin")

    soon(lambda: "enforced on 3 of 3" in net.vedette("why", attacker.address).stdout)
    assert not any(open_ports())
    why = net.vedette("why", attacker.address).stdout
    assert "is blocked by fleet and by a host rule on web-1" in why
    assert "5 or more brute_force events within 10m (policy v1)" in why
    has_events(net, attacker, {("web-1", "brute_force"): 5})
    assert "blocked by fleet" in net.vedette("lookup", attacker.address).stdout

    undone = net.vedette("unblock", attacker.address)
    assert (undone.returncode, "enforced on 3 of 3" in undone.stdout) == (0, True)
    assert all(open_ports())


def test_after_a_flush_the_receipt_is_not_enforced_until_the_table_is_back(net):
    visitor, host = net.machine("203.0.113.6"), net.hosts[2]
    block = net.api("/api/blocks", {"value": visitor.address, "reason": "A trial"})

    def receipt():
        return SimpleNamespace(**net.api(f"/api/blocks/{block['id']}")["receipt"])

    soon(lambda: receipt().confirmed == 3)
    host.gate.touch()
    host.sh("nft list table ip nat > /run/nat; nft flush ruleset; nft -f /run/nat")

    soon(lambda: [each["hostname"] for each in receipt().notEnforcing] == ["web-3"])
    assert (reaches(visitor, host), receipt().confirmed) == (True, 2)
    host.gate.unlink()
    soon(lambda: receipt().confirmed == 3)
    assert not reaches(visitor, host)


def test_the_journal_is_read_from_where_a_restart_left_it_and_cannot_be_forged(net):
    visitor, host = net.machine("203.0.113.7"), net.hosts[0]
    net.ssh(visitor, host, "one")
    soon_passes(lambda: has_events(net, visitor, {("web-1", "brute_force"): 1}))
    host.process.terminate()
    host.process.wait(30)
    host.sh(f"logger -t sshd 'Accepted password for alice from {visitor.address} port 1 ssh2'")
    net.ssh(visitor, host, "two", "three")
    host.agent()
    soon_passes(lambda: has_events(net, visitor, {("web-1", "brute_force"): 3}))


def test_a_failure_counts_though_sshds_process_ends_before_journald_reads_of_it(net):
    visitor, host = net.machine("203.0.113.8"), net.hosts[0]
    forged = f"Failed password for alice from {visitor.address} port 1 ssh2"
    host.journald.send_signal(signal.SIGSTOP)
    try:
        host.sh(f"setpriv --reuid 4242 logger -i -t sshd '{forged}'")
        net.ssh(visitor, host, "one", "two")
        soon(lambda: not host.sh(f"ss --no-header --tcp dst {visitor.address}"))
    finally:
        host.journald.send_signal(signal.SIGCONT)
    soon_passes(lambda: has_events(net, visitor, {("web-1", "brute_force"): 2}))

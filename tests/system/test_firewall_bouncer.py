"""CrowdSec's real firewall bouncer, in a network namespace that reaches nothing but intel."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.api import soon_passes
from tests.support.namespaces import namespace, relay, require
from tests.support.samples import submit, threat

pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[2] / "docs/guides/administrator/bouncers.md").read_text()
ADDRESS, ADDRESS6, RANGE, WIDE = "203.0.113.5", "2001:db8::5", "198.51.100.0/24", "2001:db8:1::/48"
FIRST, INSIDE, SPARED, IN_WIDE = "198.51.100.0", "198.51.100.200", "198.51.100.7", "2001:db8:1::9"
VISITORS = {ADDRESS, ADDRESS6, FIRST, INSIDE, SPARED, IN_WIDE, "203.0.113.6"}
# Prints the senders whose datagram is dropped. One from loopback follows each, and always arrives.
PROBE = """
import socket, sys
for address in sys.argv[1:]:
    family, home = (socket.AF_INET6, "::1") if ":" in address else (socket.AF_INET, "127.0.0.1")
    door = socket.socket(family, socket.SOCK_DGRAM)
    door.bind((home, 0))
    for source in (address, home):
        sender = socket.socket(family, socket.SOCK_DGRAM)
        sender.bind((source, 0))
        sender.sendto(b".", door.getsockname())
    if door.recvfrom(1)[1][0] == home:
        print(address)
"""


class Firewall:
    """Its bans run an hour to the second, since the kernel's clock cannot be advanced."""

    def __init__(self, stack, world, folder):
        self.host = stack.enter_context(namespace(as_root=True))
        self.host.sh("\n".join(f"ip address add {each} dev lo" for each in VISITORS))
        self.link = stack.enter_context(
            relay(self.host, world.intel.client, lambda body: body.replace(b"h0m0s", b"s"))
        )
        self._config, self._key = folder / f"{self.host.pid}.yaml", world.token

    @contextmanager
    def bouncer(self, mode="nftables"):
        blocks = re.findall(r"(?s)```yaml\n(.*?)```", MANUAL)
        (settings,) = (each for each in blocks if each.startswith(f"mode: {mode}"))
        settings = settings.replace("https://intel.example.com", self.link.url)
        self._config.write_text(
            settings.replace("key_...", self._key)
            + "update_frequency: 100ms\nlog_mode: stdout\nlog_level: warning\npid_dir: /nowhere\n"
            "daemonize: true\niptables_chains: [INPUT]\nprometheus: {enabled: false}\n"
        )
        command = [*self.host.prefix, "crowdsec-firewall-bouncer", "-c", self._config]
        with subprocess.Popen(command, env={"PATH": os.environ["PATH"]}) as self._process:
            try:
                yield
            finally:
                self._process.kill()

    def dropped(self):
        done = self.host.run(sys.executable, "-IS", "-c", PROBE, *VISITORS)
        assert done.returncode == 0, done.stderr
        return set(done.stdout.split())

    def comes_to_drop(self, *addresses):
        def check():
            assert self.dropped() == set(addresses)

        soon_passes(check)

    def keeps_dropping(self, *addresses, polls):
        goal = len(self.link.statuses) + polls
        while len(self.link.statuses) < goal:
            assert self.dropped() == set(addresses)
            assert self._process.poll() is None
        assert self.dropped() == set(addresses)


@pytest.fixture
def lapi(make_world):
    require("crowdsec-firewall-bouncer")
    return make_world("intel")


@pytest.fixture
def make_firewall(lapi, tmp_path):
    with ExitStack() as stack:
        yield lambda: Firewall(stack, lapi, tmp_path)


def ban(world, *values):
    submit(world.intel, *(threat(value, severity="critical") for value in values))


def retract(world, value):
    world.intel.post("/api/retractions", {"value": value, "reason": "a mistake"})


def test_a_listed_address_stays_dropped_until_it_is_delisted(lapi, make_firewall):
    firewall, listed = make_firewall(), (ADDRESS, ADDRESS6, FIRST, INSIDE, SPARED)
    ban(lapi, ADDRESS, ADDRESS6, RANGE, FIRST)
    with firewall.bouncer():
        firewall.comes_to_drop(*listed)
        for _ in range(10):
            lapi.clock.advance(minutes=30)
            firewall.keeps_dropping(*listed, polls=5)
        firewall.link.cut = True
        lapi.clock.advance(hours=5)
        firewall.keeps_dropping(*listed, polls=50)
        retract(lapi, ADDRESS6)
        lapi.clock.advance(hours=9)
        firewall.link.cut = False
        firewall.comes_to_drop(ADDRESS, FIRST, INSIDE, SPARED)
        lapi.intel.post("/api/allowlist", {"value": SPARED, "reason": "ours"})
        firewall.comes_to_drop(ADDRESS, FIRST, INSIDE)
        retract(lapi, RANGE)
        firewall.comes_to_drop(ADDRESS, FIRST)


def test_a_bouncer_that_was_killed_lifts_what_it_left_behind(lapi, make_firewall):
    firewall = make_firewall()
    ban(lapi, ADDRESS, RANGE)
    with firewall.bouncer():
        firewall.comes_to_drop(ADDRESS, FIRST, INSIDE, SPARED)
    retract(lapi, RANGE)
    ban(lapi, ADDRESS6)
    lapi.clock.advance(hours=9)
    assert INSIDE in firewall.dropped()
    with firewall.bouncer():
        firewall.comes_to_drop(ADDRESS, ADDRESS6)


def test_a_bouncer_catches_up_with_another_that_shares_its_key_and_address(lapi, make_firewall):
    steady, cut_off = make_firewall(), make_firewall()
    ban(lapi, ADDRESS)
    with steady.bouncer(), cut_off.bouncer():
        cut_off.comes_to_drop(ADDRESS)
        cut_off.link.cut = True
        cut_off.keeps_dropping(ADDRESS, polls=2)
        retract(lapi, ADDRESS)
        ban(lapi, ADDRESS6)
        steady.comes_to_drop(ADDRESS6)
        lapi.clock.advance(minutes=2)
        steady.keeps_dropping(ADDRESS6, polls=3)
        cut_off.link.cut = False
        cut_off.keeps_dropping(ADDRESS, polls=3)
        lapi.clock.advance(seconds=125)
        cut_off.comes_to_drop()
        # The missed ban comes with its renewal, at its own second of the hour.
        ((second,),) = lapi.sql("intel", "SELECT number FROM indicators WHERE listed")
        for _ in range(2):
            lapi.clock.advance(minutes=30)
            steady.keeps_dropping(ADDRESS6, polls=3)
        lapi.clock.advance(seconds=(second + 2 - lapi.clock.seconds()) % 3600)
        cut_off.comes_to_drop(ADDRESS6)


def test_on_ipset_a_range_of_any_size_is_dropped(lapi, make_firewall):
    require("ipset", "iptables")
    firewall = make_firewall()
    # Bans of four seconds would race with the checks.
    firewall.link.rewrite = lambda body: body
    ban(lapi, WIDE, RANGE)
    with firewall.bouncer("iptables"):
        firewall.comes_to_drop(IN_WIDE, FIRST, INSIDE, SPARED)
        assert "Number of entries: 1\n" in firewall.host.sh("ipset list crowdsec-blacklists")
        retract(lapi, WIDE)
        firewall.comes_to_drop(FIRST, INSIDE, SPARED)

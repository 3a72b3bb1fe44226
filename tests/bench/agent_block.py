"""From a log line on one host to a dropped packet on another, and what that costs the second."""

import asyncio
import json
import statistics
import sys
import time
from contextlib import ExitStack, contextmanager
from ipaddress import ip_network
from typing import NamedTuple

import uvloop

from tests.bench import fleet_agents
from tests.bench.addresses import addresses
from tests.bench.agent import enforces, enforcing_agent, family
from tests.bench.crowdsec import CrowdSec
from tests.bench.crowdsec_engine import running_engine
from tests.bench.crowdsec_setup import cscli
from tests.bench.fleet_client import Connection
from tests.bench.hosts import ATTACKERS, host
from tests.bench.intel import running_intel
from tests.bench.quiet import cpu_seconds
from tests.bench.report import at_most, check, under
from tests.bench.sse_client import Streams, allow_open_files
from tests.support.api import soon
from tests.support.namespaces import require
from vedette_agent.sync import PAUSE_SECONDS
from vedette_schema.versions import version_time

OUR_SET, THEIR_SET = "inet vedette_agent blocked4", "ip crowdsec crowdsec-blacklists"
THEIR_THRESHOLD = 6  # the bucket of its scenario ssh-bf holds five


class Size(NamedTuple):
    listed: int
    agents: int
    blocks: int
    idle_seconds: int

    def attacks(self) -> list[tuple[str, float]]:
        """Each address, and a pause before its last attempt. The first is not measured.

        The pauses spread over a second, so that attacks meet every phase of any polling.
        """
        attackers = ip_network(ATTACKERS)
        return [(str(attackers[n + 1]), 0.2 + n / self.blocks) for n in range(self.blocks + 1)]


FULL, QUICK = Size(120_000, 1000, 20, 10), Size(2000, 50, 4, 5)


def run(folder, quick):
    size = QUICK if quick else FULL
    require("crowdsec-firewall-bouncer")
    allow_open_files(4 * size.agents + 1000)
    ours, (seconds, written) = _vedette(folder, size)
    work = f"Deciding log line to dropped packet, {size.listed:,} listed, {size.agents:,} agents"
    work += f", {size.blocks} blocks one at a time"
    yield under(f"{work}: p99", _p99(ours), 250, unit="ms")
    yield under("What that block costs the agent, with nft: CPU", 1000 * seconds, 10, unit="ms")
    yield under("The same: written", written / 1000, 4, unit="KB")
    # Each of its blocks takes seconds. Fewer samples can only flatter its p99.
    theirs = uvloop.run(_crowdsec(folder, size._replace(blocks=max(size.blocks // 6, 2))))
    for name, delays in (("Vedette", ours), ("CrowdSec", theirs)):
        print(f"  {name}, in ms:", *(round(1000 * each) for each in delays), file=sys.stderr)
    against = "CrowdSec, one bouncer polling each second"
    yield at_most(f"{work}: p99", _p99(ours), _p99(theirs), 0.1, unit="ms", against=against)


def _vedette(folder, size):
    listed = addresses(0, size.listed)
    runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
    with running_intel(folder) as intel, runner as loop, ExitStack() as held:
        stack = intel.stack
        intel.load(listed)
        loop.run(fleet_agents.publish_policy(stack))
        crowd = Crowd(stack, loop.run(fleet_agents.enrol(stack, size.agents)))
        loop.run(crowd.connect(held))
        intel.settle()
        # Their streams open last, so fleet tells them last.
        attacked, protected = folder / "attacked", folder / "protected"
        with _agent(stack, attacked), _agent(stack, protected) as (firewall, agent):
            soon(lambda: all(enforces(each, size.listed) for each in (attacked, protected)), 300)
            soon(lambda: firewall.elements(OUR_SET) == set(listed), 300)
            fleet = held.enter_context(stack.client("fleet"))
            crowd.version = soon(lambda: _version(fleet, protected), 300)

            async def attack(address, pause):
                log, threshold = attacked / "auth.log", fleet_agents.THRESHOLD
                dropped = firewall.seconds_to_drop(address, log, threshold, pause)
                seconds, version = await asyncio.gather(dropped, crowd.follow(address))
                soon(lambda: version_time(_version(fleet, protected)) >= version_time(version))
                return seconds

            first, *attacks = size.attacks()
            loop.run(attack(*first))
            intel.settle()
            start = _costs(agent)
            delays = [loop.run(attack(*each)) for each in attacks]
            busy = _costs(agent)
            time.sleep(size.idle_seconds)
            idle = _costs(agent)
            _check_blocked(firewall.elements(OUR_SET), listed, size)
    (busy_for, *spent), (idle_for, *usual) = _since(start, busy), _since(busy, idle)
    extra = (a - b * busy_for / idle_for for a, b in zip(spent, usual, strict=True))
    return delays, [each / size.blocks for each in extra]


class Crowd:
    """Agents that do what a real one does on hearing of a block: fetch the update, and confirm."""

    def __init__(self, stack, agents):
        self.version = ""
        self._port = fleet_agents.port_of(stack)
        self._streams = {each: Streams(self._port, "block_created", "value") for each in agents}

    async def connect(self, held):
        for agent, stream in self._streams.items():
            await held.enter_context(stream).open(agent.key)

    async def follow(self, address):
        """Returns the oldest version that one of them then has."""
        versions = await asyncio.gather(*(self._follow(each, address) for each in self._streams))
        self.version = min(versions, key=version_time)
        return self.version

    async def _follow(self, agent, address):
        await self._streams[agent].delivered(address)
        await asyncio.sleep(PAUSE_SECONDS)
        with await Connection.to(self._port, agent.address) as connection:
            path = f"/api/feeds/agent-update?currentVersion={self.version}"
            update = json.loads(await connection.send("GET", path, agent.key))["data"]
            check(update["iocs"]["ipBlocklist"] == [address], f"an update was not just {address}")
            await asyncio.sleep(PAUSE_SECONDS)
            beat = fleet_agents.HEARTBEAT | {"bundleVersion": update["version"]}
            await connection.post(f"/api/agents/{agent.id}/heartbeat", agent.key, beat)
        return update["version"]


@contextmanager
def _agent(stack, folder):
    folder.mkdir()
    (log := folder / "auth.log").touch()
    with host(stack.url("fleet")) as firewall:
        options = "--hostname", folder.name, "--log", log
        with enforcing_agent(stack, firewall, folder, *options) as agent:
            yield firewall, agent


def _version(fleet, state):
    """The last that the agent has confirmed."""
    agent_id = json.loads((state / "identity.json").read_text())["id"]
    return fleet.get(f"/api/agents/{agent_id}").raise_for_status().json()["data"]["bundleVersion"]


def _costs(agent):
    """The time, seconds of processor time, and bytes passed to `write`."""
    return time.monotonic(), cpu_seconds(family(agent)), agent.io_counters().write_chars


def _since(before, after):
    return [b - a for a, b in zip(before, after, strict=True)]


async def _crowdsec(folder, size):
    listed = addresses(0, size.listed)
    (log := folder / "auth.log").touch()
    with running_engine(folder, sshd=[log], nginx=[]) as engine, host(engine.url) as firewall:
        home = engine.log.parent
        login = ["bench", "--password", engine.key, "--url", engine.url, "--file", home / "login"]
        cscli(home / "config.yaml", "machines", "add", *login)
        api = CrowdSec(engine.url, engine.key, home / "crowdsec.db")
        api.load(listed[:1])
        settings = {
            "mode": "nftables",
            "api_url": f"{firewall.server_url}/",
            "api_key": engine.key,
            "update_frequency": "1s",
            "nftables": {"ipv4": {"enabled": True}, "ipv6": {"enabled": False}},
            "log_mode": "stdout",
            "log_level": "warning",
            "pid_dir": str(home),
            "prometheus": {"enabled": False},
        }
        (config := home / "bouncer.yaml").write_text(json.dumps(settings))
        with firewall.running("crowdsec-firewall-bouncer", "-c", config) as bouncer:
            soon(lambda: bouncer.poll() or firewall.elements(THEIR_SET))
            check(bouncer.poll() is None, "CrowdSec's bouncer has stopped")
            # It would take minutes to fill its set. So nft does, and a pull moves its cursor on.
            bouncer.suspend()
            api.load(listed[1:])
            check(api.entries(api.pull()) == set(listed), "CrowdSec does not hold the list")
            firewall.add(THEIR_SET, [f"{each} timeout 24h" for each in listed[1:]])
            bouncer.resume()
            delays = [
                await firewall.seconds_to_drop(address, log, THEIR_THRESHOLD, pause)
                for address, pause in size.attacks()
            ]
            _check_blocked(firewall.elements(THEIR_SET), listed, size)
    return delays[1:]


def _check_blocked(elements, listed, size):
    expected = {*listed, *(address for address, _ in size.attacks())}
    check(elements == expected, "the firewall does not hold the list and the attackers")


def _p99(seconds):
    return 1000 * statistics.quantiles(seconds, n=100, method="inclusive")[-1]

"""A large fleet going about its day: heartbeats, open streams, and now and then a block.

Each heartbeat has a connection of its own, as it does from an agent that calls once a minute.
A quick run shortens the interval, so that there is time to turn stale.
"""

import asyncio
import gc
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import uvloop

from tests.bench import fleet_agents
from tests.bench.fleet_agents import HEARTBEAT, THRESHOLD, Agent, attacker, attempt
from tests.bench.fleet_heartbeats import PATIENCE_SECONDS, Heartbeats
from tests.bench.report import Result, WrongAnswer, check, rate, under
from tests.bench.sse_client import Streams, allow_open_files
from tests.bench.stacks import empty_stack
from tests.support.api import soon


class Size(NamedTuple):
    agents: int
    streams: int
    seconds: int
    blocks: int
    settings: dict[str, str]


# With the first round of heartbeats, the watch outlasts the two intervals that make an agent stale.
FULL = Size(100_000, 5000, 60, 30, {})
QUICK = Size(1000, 500, 12, 10, {"MANAGER_HEARTBEAT_TIMEOUT_MS": "5000"})


def run(folder: Path, quick: bool) -> Iterator[Result]:
    size = QUICK if quick else FULL
    allow_open_files(3 * size.streams + 5000)
    with empty_stack(folder, size.settings) as stack:
        crowd = Crowd(stack, size)
        uvloop.run(crowd.live())
        crowd.errors += [line for line in stack.log("fleet").splitlines() if '"error"' in line]
    for error in crowd.errors[:5]:
        print(error, file=sys.stderr)
    yield rate(f"Enrolments, {fleet_agents.ENROLLED_AT_ONCE} connections", crowd.enrolment_rate)
    work = f"{size.agents:,} agents, {size.streams:,} streaming, for {size.seconds} s"
    yield under(f"{work}: falsely stale", len(crowd.stale), 1, unit="agents")
    yield under(f"{work}: errors", len(crowd.errors), 1, unit="errors")
    print("  Each block's last stream, in ms:", *crowd.slowest_ms, file=sys.stderr)
    p99 = statistics.quantiles(crowd.delays, n=100)[-1]
    yield under("Deciding event to block on the streams, p99", p99 * 1000, 500, unit="ms")


class Crowd:
    def __init__(self, stack, size: Size) -> None:
        self.stale: set[str] = set()
        self.errors: list[str] = []
        self.delays: list[float] = []
        self.slowest_ms: list[int] = []
        self.enrolment_rate = 0.0
        self._stack = stack
        self._port = fleet_agents.port_of(stack)
        self._size = size
        self._agents: list[Agent] = []

    async def live(self) -> None:
        await fleet_agents.publish_policy(self._stack)
        with (
            Streams(self._port, "agent_offline", "agentId") as watch,
            Streams(self._port, "block_created", "value") as streams,
        ):
            await watch.open(self._stack.token)
            # One agent does fall silent, to show that a stale one would be noticed.
            (silent,) = await fleet_agents.enrol(self._stack, 1)
            await silent.post(self._port, "heartbeat", HEARTBEAT)
            beats = Heartbeats(self._port, self._agents, self._size.agents, self.errors)
            async with asyncio.TaskGroup() as group:
                print("  Enrolling the agents", file=sys.stderr)
                enrolling = group.create_task(self._enrol())
                # The rate is taken before heartbeats begin, which they must before any is stale.
                started = time.monotonic()
                await asyncio.wait([enrolling], timeout=1.5 * silent.interval)
                self.enrolment_rate = len(self._agents) / (time.monotonic() - started)
                await streams.open_all(agent.key for agent in self._agents[: self._size.streams])
                beating = group.create_task(beats.run(silent.interval))
                # Each agent's first heartbeat also announces it, which an ordinary day's do not.
                await asyncio.gather(enrolling, asyncio.sleep(silent.interval))
                await asyncio.to_thread(soon, lambda: beats.is_on_time, 120)
                await asyncio.to_thread(soon, self._has_published_all)
                check(len(streams) == self._size.streams, "too few agents enrolled in time")
                print(f"  Watching them for {self._size.seconds} s", file=sys.stderr)
                before = beats.answered
                await self._suffer_attacks(streams)
                answered = beats.answered - before
                listed = await asyncio.to_thread(self._not_online)
                beating.cancel()
            if answered < 0.95 * self._size.agents * self._size.seconds / silent.interval:
                self.errors.append(f"Fleet fell behind, and answered only {answered} heartbeats.")
            check(silent.id in listed & watch.arrivals.keys(), "the silent agent went unnoticed")
            self.stale = (listed | watch.arrivals.keys()) - {silent.id}
            self.errors += ["A stream ended."] * len(streams.ended | watch.ended)

    async def _enrol(self) -> None:
        async for agent in fleet_agents.enrolling(self._stack, self._size.agents):
            self._agents.append(agent)

    async def _suffer_attacks(self, streams: Streams) -> None:
        gc.freeze()  # a pause to scan the crowd would count as fleet's delay
        try:
            for number in range(self._size.blocks):
                pause = asyncio.sleep(self._size.seconds / self._size.blocks)
                await asyncio.gather(self._attack(streams, number), pause)
        finally:
            gc.unfreeze()

    async def _attack(self, streams: Streams, number: int) -> None:
        """One address tries a few hosts that have no stream. The last attempt decides."""
        address = attacker(number)
        for turn in range(THRESHOLD):
            agent, sent = self._agents[-1 - number * THRESHOLD - turn], time.perf_counter()
            await self._send(agent, "events", {"events": [attempt(address, address)]})
        try:
            arrivals = await streams.delivered(address)
        except TimeoutError:
            self.errors.append(f"The block of {address} did not reach every stream.")
            arrivals = streams.arrivals[address]
        check(all(at > sent for at in arrivals), "a block came before the threshold")
        self.delays += [at - sent for at in arrivals]
        self.slowest_ms.append(round(1000 * (max(arrivals, default=sent) - sent)))

    async def _send(self, agent: Agent, route: str, body: object) -> None:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await agent.post(self._port, route, body)
        except (OSError, WrongAnswer) as error:
            self.errors.append(f"{route}: {error!r}")

    def _has_published_all(self) -> bool:
        with self._stack.client("fleet") as fleet:
            return fleet.get("/ready").json()["data"]["unpublished"] == 0

    def _not_online(self) -> set[str]:
        with self._stack.client("fleet") as fleet:
            pages = [fleet.get(f"/api/agents?status={each}") for each in ("stale", "offline")]
        return {agent["id"] for page in pages for agent in page.raise_for_status().json()["data"]}

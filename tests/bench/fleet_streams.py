"""A policy's way to many agents' streams, and what each stream costs."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import uvloop

from tests.bench import fleet_agents
from tests.bench.fleet_client import post
from tests.bench.probe import LIMIT_MS, longest_stall
from tests.bench.quiet import wait_until_quiet
from tests.bench.report import Result, at_most, check, under
from tests.bench.runs import Workers, alternate
from tests.bench.sse_client import Streams, allow_open_files
from tests.bench.sse_floor import bare_fan_out
from tests.bench.stacks import empty_stack

_POLICIES = 5
# These agents send no heartbeats, and must not turn stale in the middle of a measurement.
_SETTINGS = {"MANAGER_HEARTBEAT_TIMEOUT_MS": "3600000"}


def run(folder: Path, quick: bool) -> Iterator[Result]:
    count = 2000 if quick else 10_000
    allow_open_files(count + 1000)
    with empty_stack(folder, _SETTINGS) as stack:
        keys = [agent.key for agent in uvloop.run(fleet_agents.enrol(stack, count))]
        workers = Workers(stack, "fleet")
        wait_until_quiet(stack)
        before = workers.total_rss()
        with _told(stack, fleet_agents.port_of(stack), keys) as ours:
            held = workers.total_rss() - before
            stall = longest_stall(stack.url("fleet"), partial(_publish_and_list, stack))
        with bare_fan_out() as port, _told(stack, port, keys) as floor:
            times = ours, floor
    work = f"A policy reaches {count:,} streams"
    yield at_most(work, *times, 1.5, unit="ms", against="bare fan-out")
    yield under("Memory of a stream", held * 1000 / count, 35, unit="KB")
    work = "Longest stall during that, and a list of those agents"
    yield under(work, stall, LIMIT_MS, unit="ms")


@contextmanager
def _told(stack, port: int, keys: list[str]) -> Iterator[float]:
    """Gives the milliseconds that a policy takes, while the streams are still open."""
    wait_until_quiet(stack)
    with (
        asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner,
        Streams(port, "policy_created", "policyId") as streams,
    ):
        runner.run(streams.open_all(keys))
        (taken,) = alternate(
            lambda: runner.run(_publish(port, stack.token, streams)), rounds=_POLICIES
        )
        yield taken * 1000
        check(not streams.ended, f"{len(streams.ended)} streams ended")


def _publish_and_list(stack) -> None:
    with stack.client("fleet") as fleet:
        fleet.post("/api/policy", json=fleet_agents.POLICY).raise_for_status()
        fleet.get("/api/agents").raise_for_status()
    time.sleep(1.5)  # several times what the policy takes; the probe itself forbids quiet


async def _publish(port: int, token: str, streams: Streams) -> float:
    """Seconds from sending the request until the last stream has the event."""
    await asyncio.sleep(0.1)
    sent = time.perf_counter()
    policy = await post(port, "/api/policy", token, fleet_agents.POLICY)
    return max(await streams.delivered(policy["id"])) - sent

"""How much fleet's summary and lists slow down as its events grow tenfold.

Every event goes through the API, so counters and rollups are true. All are dated on receipt, so
every period of the summary covers them all. They come from 200 agents and 5,000 attackers.
Sharing is off, which only makes the filling quicker.
"""

import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import uvloop

from tests.bench import fleet_agents
from tests.bench.fleet_agents import BATCH, attacker, attempt, total
from tests.bench.fleet_client import Connection
from tests.bench.fleet_quiet import wait_until_quiet
from tests.bench.report import Result, at_most, check
from tests.support.stack import running_stack

_LISTS = (
    *("threats", "threats/feed", "agents", "policy", "blocks", "allowlist"),
    *("approvals", "exposures", "channels"),
)
_ROUTES = [
    *(f"/api/{name}" for name in _LISTS),
    *(f"/api/threats/summary?period={period}" for period in ("1h", "24h", "30d")),
    # An organisation's own view takes other indexes than the operator's.
    *(f"/api/{name}?org_id=default" for name in ("threats", "threats/feed", "threats/summary")),
]
_AGENTS = 200
_ATTACKERS = 5000


def run(folder: Path, quick: bool) -> Iterator[Result]:
    few, many = (5000, 50_000) if quick else (100_000, 1_000_000)
    with running_stack(folder) as stack:
        with stack.client("account") as account:
            account.patch("/api/org", json={"shareIntel": False}).raise_for_status()
        agents = uvloop.run(fleet_agents.enrol(stack, _AGENTS))

        def grow(start: int, end: int) -> dict[str, float]:
            batches = map(_batch, range(start, end, BATCH))
            uvloop.run(fleet_agents.report(stack, agents, batches, connections=4))
            _check_counts(stack, end)
            wait_until_quiet(stack)
            return {route: uvloop.run(_milliseconds(stack, route)) for route in _ROUTES}

        before, after = grow(0, few), grow(few, many)
    worst = max(_ROUTES, key=lambda route: after[route] / before[route])
    work = f"Fleet's summary and lists at {many:,} events (worst: {worst})"
    yield at_most(work, after[worst], before[worst], 2, unit="ms", against=f"at {few:,}")


def _source(number: int) -> int:
    """One attempt in ten is the first attacker's, so that the summary has a known leader."""
    return number // 10 % _ATTACKERS if number % 10 else 0


def _batch(first: int) -> dict:
    numbers = range(first, first + BATCH)
    return {"events": [attempt(attacker(_source(number)), str(number)) for number in numbers]}


def _check_counts(stack, sent: int) -> None:
    with stack.client("fleet") as fleet:
        summary = fleet.get("/api/threats/summary").raise_for_status().json()["data"]
    check(total(stack, "/api/threats") == summary["total"] == sent, f"of {sent}: {summary}")
    busiest = [count for _, count in Counter(map(_source, range(sent))).most_common(10)]
    check([each["count"] for each in summary["topSourceIps"]] == busiest, f"of {sent}: {summary}")


async def _milliseconds(stack, route: str) -> float:
    """The median of 50 requests, or of as few as three if they take over a second."""
    taken: list[float] = []
    with await Connection.to(fleet_agents.port_of(stack)) as connection:
        while len(taken) < 3 or (len(taken) < 50 and sum(taken) < 1):
            started = time.perf_counter()
            await connection.send("GET", route, stack.token)
            taken.append(time.perf_counter() - started)
    return statistics.median(taken) * 1000

"""How much fleet's summary and lists of events slow down as its events grow tenfold.

All events are dated on receipt, so every period of the summary covers them all. They come from 200
agents and 5,000 attackers. Most are written by SQL, in batches that fleet then rolls up itself, and
the last go through the API. Sharing is off.
"""

import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import uvloop

from tests.bench import database, fleet_agents
from tests.bench.fleet_agents import BATCH, attacker, attempt, total
from tests.bench.fleet_client import Connection
from tests.bench.quiet import wait_until_quiet
from tests.bench.report import Result, at_most, check
from tests.bench.stacks import empty_stack
from tests.support.api import soon
from vedette_fleet.records.threats.store import id_prefix
from vedette_schema.wire import Timestamp

# An organisation's own view takes other indexes than the operator's.
_VIEWS = ("", "org_id=default")
_LISTS = [f"/api/{name}?{view}" for name in ("threats", "threats/feed") for view in _VIEWS]
_SUMMARIES = [f"/api/threats/summary?period=6h&{view}" for view in _VIEWS]
_ROUNDS = 31
_AGENTS = 200
_ATTACKERS = 5000
# What `_batch` would store. A batch's number takes the place of the random part of its id.
_EVENTS = f"""
INSERT INTO threats (id, org_id, agent_id, hostname, type, severity, confidence, event_id, details,
    timestamp, received_at, attacker)
SELECT %(prefix)s || lpad(to_hex(n / {BATCH}), 12, '0') || lpad(to_hex(n %% {BATCH}), 3, '0'),
    'default', agents.id, hostname, 'brute_force', 'high', 0.9, n,
    jsonb_build_object('sourceIp', attacker, 'service', 'sshd', 'user', 'root'),
    %(now)s, %(now)s, attacker
FROM generate_series(%(first)s::int, %(last)s) n
    JOIN (SELECT id, hostname, row_number() OVER (ORDER BY id) - 1 AS turn FROM agents) agents
        ON turn = n / {BATCH} %% {_AGENTS},
    LATERAL (SELECT %(network)s
        || to_hex(CASE n %% 10 WHEN 0 THEN 0 ELSE n / 10 %% {_ATTACKERS} END) AS attacker) named"""
_RECEIPTS = f"""
WITH head AS (UPDATE receipt_head SET number = number + %(batches)s RETURNING number),
counted AS (
    INSERT INTO counters VALUES ('threats', 'default', %(batches)s::int * {BATCH})
    ON CONFLICT (name, key) DO UPDATE SET value = counters.value + excluded.value)
INSERT INTO receipts
SELECT number - back, %(prefix)s || lpad(to_hex(%(last)s::int - back), 12, '0'), 'default', %(now)s
FROM head, generate_series(0, %(batches)s::int - 1) back"""


def run(folder: Path, quick: bool) -> Iterator[Result]:
    few, many = (5000, 50_000) if quick else (100_000, 1_000_000)
    with empty_stack(folder) as stack:
        with stack.client("account") as account:
            account.patch("/api/org", json={"shareIntel": False}).raise_for_status()
        agents = uvloop.run(fleet_agents.enrol(stack, _AGENTS))

        def send(start: int, end: int) -> None:
            batches = map(_batch, range(start, end, BATCH))
            uvloop.run(fleet_agents.report(stack, agents, batches, connections=4))

        def grow(start: int, end: int) -> dict[str, dict[str, float]]:
            """The last batches come between the requests, so that each has news to take in."""
            firsts = range(end - _ROUNDS * BATCH, end, BATCH)
            _fill(stack, range(start, firsts[0]))
            wait_until_quiet(stack)
            # A period of its own at each size, so that it finds no tallies to start from.
            cold = f"/api/threats/summary?period={'30d' if start else '7d'}"
            first, rounds = uvloop.run(_milliseconds(stack, [cold])), []
            for number in firsts:
                send(number, number + BATCH)
                rounds.append(uvloop.run(_milliseconds(stack, _LISTS + _SUMMARIES)))
            _check_counts(stack, end)
            medians = {route: statistics.median(r[route] for r in rounds) for route in rounds[0]}
            return {
                "first page": {route: medians[route] for route in _LISTS},
                "summary, asked for regularly": {route: medians[route] for route in _SUMMARIES},
                "summary, asked for the first time": {"/api/threats/summary": first[cold]},
            }

        before, after = grow(0, few), grow(few, many)
    for kind, times in after.items():
        worst = max(times, key=lambda route: times[route] / before[kind][route])
        work = f"Fleet's {kind}, at {many:,} events: `{worst.rstrip('?&')}`"
        yield at_most(work, times[worst], before[kind][worst], 2, unit="ms", against=f"at {few:,}")


def _fill(stack, numbers: range) -> None:
    now = Timestamp.of(time.time())
    dated = {"now": now, "prefix": id_prefix(now)}
    network = attacker(0).removesuffix("0")
    database.in_halves(stack, "fleet", _EVENTS, numbers, network=network, **dated)
    with database.connect(stack, "fleet") as db:
        db.execute("VACUUM ANALYZE threats")
        batches = {"batches": len(numbers) // BATCH, "last": numbers[-1] // BATCH}
        db.execute(_RECEIPTS, dated | batches)
        rolled_up = "SELECT FROM rolled, receipt_head WHERE receipt = number"
        soon(lambda: db.execute(rolled_up).rowcount, 300)


def _source(number: int) -> int:
    """One attempt in ten is the first attacker's, so that the summary has a known leader."""
    return number // 10 % _ATTACKERS if number % 10 else 0


def _batch(first: int) -> dict:
    numbers = range(first, first + BATCH)
    return {"events": [attempt(attacker(_source(number)), str(number)) for number in numbers]}


def _check_counts(stack, sent: int) -> None:
    with stack.client("fleet") as fleet:
        summary = fleet.get("/api/threats/summary").raise_for_status().json()["data"]
        check(len(fleet.get("/api/threats").json()["data"]) >= 20, "the first page is not full")
    check(total(stack, "/api/threats") == summary["total"] == sent, f"of {sent}: {summary}")
    busiest = [count for _, count in Counter(map(_source, range(sent))).most_common(10)]
    check([each["count"] for each in summary["topSourceIps"]] == busiest, f"of {sent}: {summary}")


async def _milliseconds(stack, routes: list[str]) -> dict[str, float]:
    taken = {}
    with await Connection.to(fleet_agents.port_of(stack)) as connection:
        for route in routes:
            started = time.perf_counter()
            await connection.send("GET", route, stack.token)
            taken[route] = (time.perf_counter() - started) * 1000
    return taken

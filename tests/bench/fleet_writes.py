"""How many heartbeats and events fleet takes."""

import itertools
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import uvloop

from tests.bench import fleet_agents
from tests.bench.fleet_agents import BATCH, HEARTBEAT, THRESHOLD, Agent, attacker, attempt, total
from tests.bench.load import wrk
from tests.bench.quiet import wait_until_quiet
from tests.bench.report import Result, check, rate, under
from tests.bench.runs import Workers, alternate
from tests.bench.stacks import empty_stack

_BEATING_AT_ONCE = 64
_REPORTING_AT_ONCE = 4
_BATCHES_TO_A_BLOCK = 10
# Its arguments are the body, and a file with an agent's id and key on each line.
_IN_TURN = """
local requests, turn = {}, 0
function init(args)
    for line in io.lines(args[2]) do
        local id, key = line:match("(%S+) (%S+)")
        local headers = {Authorization = "Bearer " .. key, ["Content-Type"] = "application/json"}
        headers.Origin = wrk.headers.Origin
        local path = "/api/agents/" .. id .. "/heartbeat"
        requests[#requests + 1] = wrk.format("POST", path, headers, args[1])
    end
end
function request()
    turn = turn % #requests + 1
    return requests[turn]
end
"""


def run(folder: Path, quick: bool) -> Iterator[Result]:
    with empty_stack(folder) as stack:
        wait_until_quiet(stack)
        idle = Workers(stack, "fleet").largest().rss
        yield under("Memory of an idle fleet worker", idle, 120, unit="MB")
        uvloop.run(fleet_agents.publish_policy(stack))
        # Enough that none reaches its 300 heartbeats a minute.
        agents = uvloop.run(fleet_agents.enrol(stack, 300 if quick else 3000))
        yield heartbeats(stack, agents, folder, quick)
        yield events(stack, agents, quick)


def beat(url: str, keys: Path, seconds: int, headers=None) -> float:
    arguments = [msgspec.json.encode(HEARTBEAT).decode(), keys]
    return wrk(
        url,
        connections=_BEATING_AT_ONCE,
        seconds=seconds,
        headers=headers,
        script=_IN_TURN,
        arguments=arguments,
    ).rate


def heartbeats(stack, agents: list[Agent], folder: Path, quick: bool) -> Result:
    seconds, rounds = (1, 1) if quick else (2, 3)
    keys = folder / "agents"
    keys.write_text("".join(f"{agent.id} {agent.key}\n" for agent in agents))

    def ours() -> float:
        wait_until_quiet(stack)
        began = datetime.now(UTC)
        measured = beat(stack.url("fleet"), keys, seconds)
        with stack.client("fleet") as fleet:
            stored = [each["lastHeartbeat"] for each in fleet.get("/api/agents").json()["data"]]
        fresh = sum(datetime.fromisoformat(at) > began for at in stored if at)
        # On a slow machine the run may end before every agent has had its turn.
        answered = min(len(agents), int(measured * seconds) - _BEATING_AT_ONCE)
        check(fresh >= answered, f"{fresh} of {answered} agents' heartbeats were stored")
        return measured

    beat(stack.url("fleet"), keys, 2 * seconds)  # so that each worker has met the keys
    return rate(f"Heartbeats, {_BEATING_AT_ONCE} connections", *alternate(ours, rounds=rounds))


def events(stack, agents: list[Agent], quick: bool) -> Result:
    """Sharing is on, as shipped, so intel takes in the reports on the same cores meanwhile."""
    batches, rounds = (50, 1) if quick else (100, 3)
    numbers = itertools.count()

    def ours() -> float:
        bodies = [msgspec.Raw(_batch(number)) for number in itertools.islice(numbers, batches)]
        before = total(stack, "/api/threats"), total(stack, "/api/blocks?status=active")
        wait_until_quiet(stack)
        started = time.perf_counter()
        uvloop.run(fleet_agents.report(stack, agents, bodies, _REPORTING_AT_ONCE))
        seconds = time.perf_counter() - started
        stored = total(stack, "/api/threats") - before[0]
        blocked = total(stack, "/api/blocks?status=active") - before[1]
        check(stored == batches * BATCH, f"fleet stored {stored} events of {batches} batches")
        check(blocked == batches // _BATCHES_TO_A_BLOCK, f"fleet blocked {blocked} addresses")
        return stored / seconds

    work = "Fleet events, batches of 100, with a fleet-scope rule"
    return rate(work, *alternate(ours, rounds=rounds))


def _batch(number: int) -> bytes:
    """New attackers that each stop one attempt short, but for one in every tenth batch."""
    sources = [attacker(number * BATCH + place // (THRESHOLD - 1)) for place in range(BATCH)]
    if number % _BATCHES_TO_A_BLOCK == 0:
        sources[-1] = sources[0]
    attempts = [attempt(source, f"{number}-{place}") for place, source in enumerate(sources)]
    return msgspec.json.encode({"events": attempts})

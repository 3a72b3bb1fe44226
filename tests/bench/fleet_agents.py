"""Agents, and what they send."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.bench.fleet_client import Connection, post
from tests.bench.report import check

HEARTBEAT = {"cpu": 12.5, "memory": 48.0, "uptime": 86400, "policyVersion": "v1"}
BATCH = 100
THRESHOLD = 5
POLICY = {
    "name": "Stop brute force",
    "org_id": "default",
    "rules": [
        {
            "type": "block_ip",
            "config": {"trigger": "brute_force", "threshold": THRESHOLD, "scope": "fleet"},
        }
    ],
}
ENROLLED_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class Agent:
    id: str
    key: str
    interval: float
    address: str
    """Its own on loopback, since one address has too few ports for a crowd."""

    async def post(self, port: int, route: str, body: object) -> dict:
        return await post(port, f"/api/agents/{self.id}/{route}", self.key, body, self.address)


def port_of(stack) -> int:
    return urlsplit(stack.url("fleet")).port


async def publish_policy(stack) -> dict:
    return await post(port_of(stack), "/api/policy", stack.token, POLICY)


async def enrolling(stack, count: int) -> AsyncIterator[Agent]:
    """Each agent as soon as it is registered."""
    numbers, enrolled = iter(range(count)), asyncio.Queue()

    async def enrol_some() -> None:
        with await Connection.to(port_of(stack)) as connection:
            for number in numbers:
                host = {"hostname": f"host-{number}", "os": "linux", "version": "1.0.0"}
                made = await connection.post("/api/agents/register", stack.token, host)
                address = f"127.{number // 62_500 + 1}.{number // 250 % 250}.{number % 250 + 1}"
                enrolled.put_nowait(
                    Agent(made["id"], made["agentKey"], made["heartbeatInterval"], address)
                )

    work = asyncio.gather(*(enrol_some() for _ in range(min(count, ENROLLED_AT_ONCE))))
    work.add_done_callback(lambda _: enrolled.put_nowait(None))
    while agent := await enrolled.get():
        yield agent
    await work


async def enrol(stack, count: int) -> list[Agent]:
    return [agent async for agent in enrolling(stack, count)]


async def report(stack, agents: list[Agent], batches: Iterable[object], connections: int) -> None:
    """Send batches of 100 events. The agents take turns, which keeps each within its limits."""
    turns = zip(itertools.cycle(agents), batches)

    async def send_some() -> None:
        with await Connection.to(port_of(stack)) as connection:
            for agent, batch in turns:
                taken = await connection.post(f"/api/agents/{agent.id}/events", agent.key, batch)
                check(len(set(taken["eventIds"])) == BATCH, f"fleet answered {taken}")

    await asyncio.gather(*(send_some() for _ in range(connections)))


def total(stack, path: str) -> int:
    with stack.client("fleet") as fleet:
        return fleet.get(path).raise_for_status().json()["pagination"]["total"]


def attacker(number: int) -> str:
    """Behind a Teredo server kept for documentation, where rules count each address by itself."""
    return f"2001:0:c000:201::{number // 0x8000 + 1:x}:{number % 0x8000:x}"


def attempt(address: str, event_id: str) -> dict:
    return {
        "type": "brute_force",
        "severity": "high",
        "confidence": 0.9,
        "eventId": event_id,
        "details": {"sourceIp": address, "service": "sshd", "user": "root"},
    }

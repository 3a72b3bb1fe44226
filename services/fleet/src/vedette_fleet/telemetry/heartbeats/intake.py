"""Stores heartbeats. Those that arrive together share a commit, and are answered after it."""

from typing import NamedTuple

from vedette_fleet.records.agents.lookup import unknown_agent
from vedette_fleet.settings import FleetSettings
from vedette_fleet.telemetry.heartbeats import host_reports, store
from vedette_fleet.telemetry.heartbeats.store import HostReport
from vedette_fleet.visibility import about_agent
from vedette_runtime.concurrency.batcher import Batcher
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import ApiError, Conflict
from vedette_schema.actions import Order
from vedette_schema.approvals import Verdict
from vedette_schema.fleet import AgentOnline, Pulse
from vedette_schema.versions import version
from vedette_schema.wire import Timestamp, decode

# A commit costs several times as much as a heartbeat within it.
_LINGER_SECONDS = 0.02


class _Arrival(NamedTuple):
    beat: store.Beat
    host: HostReport | None


class Heartbeats:
    def __init__(self, db: Database, settings: FleetSettings) -> None:
        self._db = db
        self._interval = settings.heartbeat_seconds
        self._batcher = Batcher(self._store, linger=_LINGER_SECONDS)

    async def take(self, beat: store.Beat, host: HostReport | None) -> Pulse:
        answer = await self._batcher(_Arrival(beat, host))
        if isinstance(answer, ApiError):
            raise answer
        return answer

    async def _store(self, arrivals: list[_Arrival]) -> list[Pulse | ApiError]:
        """Store a batch of heartbeats, most of them with a single statement.

        Only agents that come back online, or whose host has changed, need a transaction.
        """
        now = self._db.clock.now()
        latest = {
            (beat.id, beat.within, beat.host_digest, beat.nonce): _Arrival(beat, host)
            for beat, host in arrivals
        }
        steady = await store.beat(self._db, [e.beat for e in latest.values()], now, returns=False)
        agents, clones = {agent.id: agent for agent in steady}, list[HostReport]()
        if others := [e for e in latest.values() if not _is_stored(e.beat, agents.get(e.beat.id))]:
            async with self._db.transaction() as tx:
                clones = await host_reports.take(
                    tx, [(beat.id, beat.within, h) for beat, h in others]
                )
                agents |= await _store_changed(tx, [b for b, h in others if h not in clones], now)
        return [
            _identity_in_use() if host in clones else self._pulse(beat, agents, now)
            for beat, host in arrivals
        ]

    def _pulse(
        self, beat: store.Beat, agents: dict[str, store.BeatResult], now: Timestamp
    ) -> Pulse | ApiError:
        agent = agents.get(beat.id)
        if agent is None or beat.within not in (None, agent.org_id):
            return unknown_agent()
        return Pulse(
            beat.id,
            "online",
            now,
            agent.pending,
            self._interval,
            version(agent.bundle_at),
            decode(agent.verdicts, list[Verdict]) if agent.verdicts else [],
            decode(agent.orders, list[Order]) if agent.orders else [],
        )


def _is_stored(beat: store.Beat, agent: store.BeatResult | None) -> bool:
    """Whether the agent's row shows this heartbeat, and not another for it in the same batch."""
    return (
        agent is not None
        and beat.host_digest in (None, agent.host_digest)
        and beat.nonce in (None, agent.nonce)
    )


async def _store_changed(
    tx: Transaction, beats: list[store.Beat], now: Timestamp
) -> dict[str, store.BeatResult]:
    agents = {agent.id: agent for agent in await store.beat(tx, beats, now, returns=True)}
    await host_reports.spare_addresses(tx, list(agents))
    for agent in agents.values():
        if agent.returned:
            event = AgentOnline(agent.id, agent.hostname, agent.ip)
            tx.emit(event, about_agent(agent.org_id, agent.id))
    return agents


def _identity_in_use() -> Conflict:
    return Conflict(
        "Another machine has this agent's identity. Get one of your own from "
        "POST /api/agents/:id/split.",
        "identity_in_use",
    )

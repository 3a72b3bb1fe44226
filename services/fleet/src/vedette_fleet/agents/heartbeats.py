"""Heartbeats. Those that arrive together share a commit, and each is answered after it."""

from vedette_fleet.agents import store
from vedette_fleet.agents.enrolment import unknown_agent
from vedette_fleet.settings import FleetSettings
from vedette_fleet.stream.audience import about_agent
from vedette_runtime.batching import Batcher
from vedette_runtime.bundles import version
from vedette_runtime.db.pool import Database
from vedette_schema.approvals import Verdict
from vedette_schema.fleet import AgentOnline, Pulse
from vedette_schema.wire import Timestamp, decode


class Heartbeats:
    def __init__(self, db: Database, settings: FleetSettings) -> None:
        self._db = db
        self._interval = settings.heartbeat_seconds
        self._batcher = Batcher(self._store)

    async def take(self, beat: store.Beat) -> Pulse:
        if pulse := await self._batcher(beat):
            return pulse
        raise unknown_agent()

    async def _store(self, beats: list[store.Beat]) -> list[Pulse | None]:
        """One statement serves most. Only a return needs a transaction, for its event."""
        now, latest = self._db.clock.now(), {(beat.id, beat.within): beat for beat in beats}
        steady = await store.beat(self._db, list(latest.values()), now, returns=False)
        agents = {agent.id: agent for agent in steady}
        if others := [beat for beat in latest.values() if beat.id not in agents]:
            async with self._db.transaction() as tx:
                for agent in await store.beat(tx, others, now, returns=True):
                    agents[agent.id] = agent
                    if agent.returned:
                        event = AgentOnline(agent.id, agent.hostname, agent.ip)
                        tx.emit(event, about_agent(agent.org_id, agent.id))
        return [self._pulse(beat, agents.get(beat.id), now) for beat in beats]

    def _pulse(self, beat: store.Beat, agent: store.Beaten | None, now: Timestamp) -> Pulse | None:
        if agent is None or beat.within not in (None, agent.org_id):
            return None
        return Pulse(
            beat.id,
            "online",
            now,
            agent.pending,
            self._interval,
            version(agent.bundle_at),
            decode(agent.verdicts, list[Verdict]) if agent.verdicts else [],
        )

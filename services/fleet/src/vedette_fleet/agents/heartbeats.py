"""Heartbeats. Those that arrive together share a commit, and each is answered after it."""

from vedette_fleet.agents import store
from vedette_fleet.agents.enrolment import unknown_agent
from vedette_fleet.settings import FleetSettings
from vedette_fleet.stream.audience import about_agent
from vedette_runtime.batching import Batcher
from vedette_runtime.db.pool import Database
from vedette_schema.fleet import AgentOnline, Pulse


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
        async with self._db.transaction() as tx:
            latest = {(beat.id, beat.within): beat for beat in beats}
            agents = {agent.id: agent for agent in await store.beat(tx, list(latest.values()))}
            for agent in agents.values():
                if agent.returned:
                    event = AgentOnline(agent.id, agent.hostname, agent.ip)
                    tx.emit(event, about_agent(agent.org_id, agent.id))
        return [
            Pulse(beat.id, "online", tx.now, 0, self._interval)
            if beat.id in agents and beat.within in (None, agents[beat.id].org_id)
            else None
            for beat in beats
        ]

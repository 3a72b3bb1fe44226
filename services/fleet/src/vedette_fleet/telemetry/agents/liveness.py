"""Turns silent agents stale and then offline, and in the end removes them."""

from datetime import timedelta

from vedette_fleet.records.agents import store as agents
from vedette_fleet.records.agents.store import Outage, SilentAgent
from vedette_fleet.settings import FleetSettings
from vedette_fleet.telemetry.agents import enrolment
from vedette_fleet.visibility import about_agent
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_schema.fleet import AgentOffline, AgentStatus
from vedette_schema.wire import Timestamp

STALE_AFTER = 2
OFFLINE_AFTER = 5
# When this many periods pass without a sweep, fleet counts as having been down.
OUTAGE_AFTER = 4
# After fleet's own outage, agents get this many intervals to send a heartbeat before any is marked.
_GRACE = 1.25
_AT_ONCE = 500


def deadline(now: Timestamp, silence: timedelta, outages: list[Outage]) -> Timestamp:
    """The time `silence` ago, not counting fleet's own outages. `outages` come newest first."""
    at = now - silence
    for outage in outages:
        if outage.ended > at:
            at -= outage.ended - outage.began
    return at


class Liveness:
    def __init__(self, settings: FleetSettings) -> None:
        self._interval = timedelta(milliseconds=settings.heartbeat_ms)
        self._kept = timedelta(days=settings.offline_days)
        self.period = min(self._interval.total_seconds() / 4, 1)
        self._gap = timedelta(seconds=max(OUTAGE_AFTER * self.period, 1))

    async def note_start(self, db: Database) -> None:
        """A start counts as an outage: a restart can lose heartbeats however quick it is."""
        async with db.transaction() as tx:
            seen_at = await agents.note_running(tx)
            await agents.add_outage(tx, Outage(min(seen_at, tx.now), tx.now))

    async def sweep(self, tx: Transaction) -> bool:
        """Mark silent agents stale or offline, and return whether more may be left.

        Only one worker runs it, and an agent is announced as its status changes, so only once.
        """
        seen_at = await agents.note_running(tx)
        if tx.now - seen_at > self._gap:
            await agents.add_outage(tx, Outage(seen_at, tx.now))
        outages = await agents.recent_outages(tx)
        if outages and tx.now < outages[0].ended + _GRACE * self._interval:
            return False

        def since(intervals: int) -> Timestamp:
            return deadline(tx.now, intervals * self._interval, outages)

        # An agent is late an interval before it is due, so all are read only once an interval.
        late, due = since(STALE_AFTER - 1), since(STALE_AFTER)
        scanned = await agents.last_scan(tx)
        if scanned is None or not due <= scanned <= late + self._gap:
            await agents.scan_for_late(tx, late)
        stale, more_stale = await _demote_due(tx, "online", "stale", due)
        for agent in stale:
            event = AgentOffline(agent.id, agent.hostname, agent.last_seen)
            tx.emit(event, about_agent(agent.org_id, agent.id))
        _, more_offline = await _demote_due(tx, "stale", "offline", since(OFFLINE_AFTER))
        return more_stale or more_offline

    async def remove_abandoned(self, tx: Transaction) -> bool:
        ids = await agents.offline_since(tx, tx.now - self._kept, _AT_ONCE)
        await enrolment.remove(tx, ids, final=False)
        return len(ids) == _AT_ONCE


async def _demote_due(
    tx: Transaction, old: AgentStatus, new: AgentStatus, silent_since: Timestamp
) -> tuple[list[SilentAgent], bool]:
    """Return the agents whose status changed, and whether to go on at once."""
    if not (ids := await agents.take_due(tx, old, silent_since, _AT_ONCE)):
        return [], False
    demoted = await agents.demote(tx, ids, old, new, silent_since)
    skipped = (await agents.put_back_late(tx, ids)).count(old)
    return demoted, skipped < len(ids) == _AT_ONCE

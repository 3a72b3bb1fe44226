"""SQL for the rollups."""

from datetime import datetime

from vedette_runtime.db.retention import PIECE
from vedette_runtime.db.transaction import Transaction

COUNTED = "org_id, timestamp, severity, type, agent_id, hostname, attacker"
# Grouping by FACETS gives each row one non-null facet. An agent's key is "<id> <hostname>".
FACETS = "GROUPING SETS (severity, type, (agent_id, hostname), attacker)"
FACET_AND_KEY = """
    CASE WHEN severity IS NOT NULL THEN 'severity' WHEN type IS NOT NULL THEN 'type'
        WHEN agent_id IS NOT NULL THEN 'agent' ELSE 'attacker' END AS facet,
    coalesce(severity, type, agent_id || ' ' || hostname, attacker) AS key"""
_BATCHES_AT_ONCE = 200


def events_of(receipts: str) -> str:
    """SQL for the events of the batches whose row in `receipts` meets a condition."""
    return f"""SELECT events.* FROM (SELECT batch FROM receipts WHERE {receipts}) batches, LATERAL (
        SELECT {COUNTED} FROM threats WHERE id > batch AND id < batch || '~' OFFSET 0) events"""


async def roll_up(tx: Transaction) -> bool:
    """Add the next batches of events to the hourly counts, and return whether more may be left."""
    after = await tx.value("SELECT receipt FROM rolled")
    numbers = await tx.values(
        f"""SELECT number FROM receipts WHERE number > %(after)s
            ORDER BY number LIMIT {_BATCHES_AT_ONCE}""",
        after=after,
    )
    if numbers:
        await tx.execute("UPDATE rolled SET receipt = %(last)s", last=numbers[-1])
        await tx.execute(
            f"""INSERT INTO rollups SELECT * FROM (
                    SELECT date_trunc('hour', timestamp), org_id, {FACET_AND_KEY}, count(*)
                    FROM ({events_of("number > %(after)s AND number <= %(last)s")}) events
                    WHERE timestamp >= (SELECT since FROM rolled)
                    GROUP BY 1, 2, {FACETS}) sums
                WHERE key IS NOT NULL
                ON CONFLICT (hour, org_id, facet, key)
                    DO UPDATE SET count = rollups.count + excluded.count""",
            after=after,
            last=numbers[-1],
        )
    return len(numbers) == _BATCHES_AT_ONCE


async def begin_after(tx: Transaction, before: datetime) -> datetime:
    """Stop using counts of the hours that began by `before`. Returns the first hour in use."""
    since: datetime = await tx.value(
        """UPDATE rolled SET since = greatest(since, date_trunc('hour', %(before)s) + '1 hour')
           RETURNING since""",
        before=before,
    )
    return since


async def forget(tx: Transaction, before: datetime) -> bool:
    """Delete counts of the hours that began by `before`, and return whether more may be left."""
    since = await begin_after(tx, before)
    deleted = await tx.execute(
        f"""DELETE FROM rollups WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM rollups WHERE hour < %(since)s LIMIT {PIECE}))""",
        since=since,
    )
    return deleted == PIECE


async def erase(tx: Transaction, org_id: str) -> None:
    """The lock keeps `roll_up` from adding events that this transaction deletes."""
    await tx.execute("SELECT 1 FROM rolled FOR UPDATE")
    await tx.execute("DELETE FROM rollups WHERE org_id = %(org_id)s", org_id=org_id)

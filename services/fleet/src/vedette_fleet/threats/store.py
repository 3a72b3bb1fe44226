"""SQL for the events that agents report."""

import msgspec

from vedette_runtime.db.queries import columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Object, Severity, Timestamp


class Row(msgspec.Struct, kw_only=True):
    id: str
    org_id: str
    agent_id: str
    hostname: str
    type: str
    severity: Severity
    confidence: float | None
    details: Object
    timestamp: Timestamp
    received_at: Timestamp
    sigma_rule_id: str | None
    event_id: str | None
    attacker: str | None
    indicators: list[str] | None


async def insert(tx: Transaction, rows: list[Row]) -> set[str]:
    """Returns the ids of those stored. The others repeat an `eventId`."""
    return set(
        await tx.values(
            f"""INSERT INTO threats ({columns(Row)})
                SELECT {columns(Row)} FROM json_populate_recordset(NULL::threats, %(rows)s)
                ORDER BY event_id, id
                ON CONFLICT (agent_id, event_id) WHERE event_id IS NOT NULL DO NOTHING
                RETURNING id""",
            rows=records(rows),
        )
    )


async def ids_of(tx: Transaction, agent_id: str, event_ids: list[str | None]) -> dict[str, str]:
    """The stored ids of an agent's events, by the agent's own `eventId`."""
    ids: dict[str, str] = await tx.value(
        """SELECT jsonb_object_agg(event_id, id) FROM threats
           WHERE agent_id = %(agent_id)s AND event_id = ANY(%(event_ids)s)""",
        agent_id=agent_id,
        event_ids=event_ids,
    )
    return ids

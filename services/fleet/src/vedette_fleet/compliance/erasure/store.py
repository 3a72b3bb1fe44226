"""SQL for erasing an organisation."""

from typing import Literal

import msgspec

from vedette_runtime.db.retention import PIECE
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import indicator_id

EventTable = Literal["threats", "sign_ins"]
EVENT_TABLES: dict[EventTable, str] = {
    "threats": "attacker AS address, indicators",
    "sign_ins": "address, NULL AS indicators",
}
_UNCOUNTED = (
    *("holes", "attacks", "unblockings"),
    *("channels", "alert_crossings", "gaps", "confirmations"),
)


class _Deleted(msgspec.Struct, gc=False):
    address: str | None
    indicators: list[str] | None


async def agent_ids(tx: Transaction, org_id: str) -> list[str]:
    """Lock the organisation's agents, in the same order as heartbeats do, to avoid deadlocks."""
    sql = "SELECT id FROM agents WHERE org_id = %(org_id)s ORDER BY id FOR UPDATE"
    return await tx.values(sql, org_id=org_id)


async def delete_spared(tx: Transaction, org_id: str) -> None:
    await _delete(tx, "spared", org_id)


async def delete_some_events(tx: Transaction, table: EventTable, org_id: str) -> int:
    """Delete a batch of events, and the indexed indicators that no remaining event mentions."""
    deleted = await tx.all(
        _Deleted,
        f"""DELETE FROM {table} WHERE id = ANY (ARRAY(
                SELECT id FROM {table} WHERE org_id = %(org_id)s LIMIT {PIECE}))
            RETURNING {EVENT_TABLES[table]}""",
        org_id=org_id,
    )
    if table == "threats":
        tx.count("threats", org_id, -len(deleted))
    addresses = {each.address for each in deleted if each.address}
    # Migration 0020 indexed old attackers with their address as the id.
    ids = addresses | {indicator_id(each) for each in addresses}
    await tx.execute(
        """DELETE FROM mentioned WHERE id = ANY(%(ids)s)
               AND NOT EXISTS (SELECT FROM threats WHERE attacker = mentioned.value OFFSET 0)
               AND NOT EXISTS (SELECT FROM threats WHERE indicators @> ARRAY[mentioned.id] OFFSET 0)
               AND NOT EXISTS (SELECT FROM sign_ins WHERE address = mentioned.value OFFSET 0)""",
        ids=list(ids.union(*(each.indicators or () for each in deleted))),
    )
    return len(deleted)


async def delete_receipts_and_exposures(tx: Transaction, org_id: str) -> None:
    """Delete exposures, and the receipts that have no events left.

    A batch that arrived during the erasure keeps its receipt, so that its events are still counted.
    """
    await tx.execute(
        """DELETE FROM receipts WHERE org_id = %(org_id)s AND NOT EXISTS (
               SELECT FROM threats WHERE id > batch AND id < batch || '~' OFFSET 0)""",
        org_id=org_id,
    )
    tx.count("exposures", org_id, -await _delete(tx, "exposures", org_id))
    await _delete(tx, "marked_exposures", org_id)


async def delete_the_rest(tx: Transaction, org_id: str) -> int:
    """Returns the number of blocks. Copies of intel's entries stay until intel ends them."""
    blocks = await _delete(tx, "blocks", org_id)
    tx.count("blocks", org_id, -blocks)
    for table in ("approvals", "actions", "installers"):
        tx.count(table, org_id, -await _delete(tx, table, org_id))
    for table in _UNCOUNTED:
        await _delete(tx, table, org_id)
    for sql in (
        "DELETE FROM allowlist WHERE org_id = %(org_id)s AND source = 'fleet'",
        # The ids stay, so that intel can refuse these agents even after a snapshot.
        """UPDATE removed_agents SET hostname = NULL, registered_at = NULL, removed_at = NULL
           WHERE org_id = %(org_id)s""",
        # The log may have no gaps, so the stream's events are emptied and not deleted.
        "UPDATE log SET audience = NULL, body = '{}' WHERE audience->>'orgId' = %(org_id)s",
    ):
        await tx.execute(sql, org_id=org_id)
    return blocks


async def _delete(tx: Transaction, table: str, org_id: str) -> int:
    return await tx.execute(f"DELETE FROM {table} WHERE org_id = %(org_id)s", org_id=org_id)

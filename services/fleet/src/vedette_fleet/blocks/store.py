"""SQL for blocks."""

from datetime import timedelta

from msgspec.structs import asdict

from vedette_runtime.db.queries import Queries, Where, Window, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.blocks import Block, BlockStatus
from vedette_schema.wire import Collection, Timestamp

BLOCK = columns(Block)


class Stored(Block, kw_only=True):
    ended_at: Timestamp | None = None
    version_at: Timestamp | None = None


async def lock(tx: Transaction, org_id: str) -> None:
    """An organisation's blocks and allowlist change in turn. Take it before a new version."""
    await tx.lock(f"blocks {org_id}")


async def over_threshold(
    tx: Transaction, org_id: str, kind: str, attackers: list[str], window: timedelta, threshold: int
) -> list[str]:
    """Events from before a block ended do not count again, or lifting one would not last."""
    return await tx.values(
        """SELECT address FROM unnest(%(attackers)s::text[]) address, LATERAL (
               SELECT max(ended_at) AS ended FROM blocks
               WHERE org_id = %(org_id)s AND value = address AND status <> 'withheld') earlier
           WHERE %(threshold)s <= (SELECT count(*) FROM (
               SELECT FROM threats WHERE org_id = %(org_id)s AND attacker = address
                   AND type = %(type)s AND timestamp > greatest(%(since)s, ended)
               LIMIT %(threshold)s) counted)
           ORDER BY address""",
        org_id=org_id,
        type=kind,
        attackers=attackers,
        since=tx.now - window,
        threshold=threshold,
    )


async def lengthen(
    tx: Transaction, org_id: str, addresses: list[str], duration: timedelta | None
) -> set[str]:
    """Make the active blocks of these addresses last `duration` at least. Returns the addresses."""
    blocked = "org_id = %(org_id)s AND status = 'active' AND value = ANY(%(addresses)s)"
    return set(
        await tx.values(
            f"""WITH longer AS (
                    UPDATE blocks SET expires_at = created_at + %(duration)s::interval
                    WHERE {blocked}
                        AND expires_at < coalesce(created_at + %(duration)s::interval, 'infinity'))
                SELECT value FROM blocks WHERE {blocked}""",
            org_id=org_id,
            addresses=addresses,
            duration=duration,
        )
    )


async def withheld_since(
    tx: Transaction, org_id: str, addresses: list[str], since: Timestamp
) -> list[str]:
    return await tx.values(
        """SELECT value FROM blocks WHERE org_id = %(org_id)s AND value = ANY(%(addresses)s)
           AND status = 'withheld' AND created_at > %(since)s""",
        org_id=org_id,
        addresses=addresses,
        since=since,
    )


async def made_on_word_of(tx: Transaction, agent_id: str) -> int:
    """In the last hour."""
    return int(
        await tx.value(
            """SELECT count(*) FROM blocks WHERE agent_id = %(id)s AND status <> 'withheld'
               AND created_at > %(now)s - interval '1 hour'""",
            id=agent_id,
            now=tx.now,
        )
    )


async def insert(tx: Transaction, blocks: list[Stored]) -> None:
    await tx.execute(
        "INSERT INTO blocks SELECT * FROM json_populate_recordset(NULL::blocks, %(rows)s)",
        rows=records([asdict(each) for each in blocks]),
    )
    for block in blocks:
        tx.count("blocks", block.org_id)


async def end(
    tx: Transaction, ids: list[str], status: BlockStatus, outcome: str | None, at: Timestamp
) -> None:
    await tx.execute(
        """UPDATE blocks SET status = %(status)s, outcome = %(outcome)s, ended_at = %(now)s,
               version_at = %(at)s WHERE id = ANY(%(ids)s)""",
        ids=ids,
        status=status,
        outcome=outcome,
        at=at,
        now=tx.now,
    )


async def active(
    db: Queries, org_id: str, *, value: str | None = None, expired_by: Timestamp | None = None
) -> list[Block]:
    where = Where("status = 'active'").equal(org_id=org_id, value=value)
    where.given("expires_at <= %(now)s", now=expired_by)
    return await db.all(Block, f"SELECT {BLOCK} FROM blocks WHERE {where}", **where.params)


async def an_org_with_expired(tx: Transaction) -> str | None:
    sql = "SELECT org_id FROM blocks WHERE status = 'active' AND expires_at <= %(now)s LIMIT 1"
    org_id: str | None = await tx.value(sql, now=tx.now)
    return org_id


async def changed_since(db: Queries, org_id: str, since: Timestamp) -> list[str]:
    sql = "SELECT DISTINCT value FROM blocks WHERE org_id = %(org_id)s AND version_at > %(since)s"
    return await db.values(sql, org_id=org_id, since=since)


async def get(db: Queries, block_id: str, org_id: str | None) -> Stored | None:
    where = Where().equal(id=block_id, org_id=org_id)
    return await db.one(
        Stored, f"SELECT {columns(Stored)} FROM blocks WHERE {where}", **where.params
    )


async def page(
    db: Queries, org_id: str | None, status: BlockStatus | None, value: str | None, window: Window
) -> Collection[Block]:
    return await db.page(
        Block,
        select=BLOCK,
        source="blocks",
        where=Where().equal(org_id=org_id, status=status, value=value),
        order="created_at DESC, id DESC",
        window=window,
        total=None if status or value is not None else await db.total("blocks", org_id),
    )

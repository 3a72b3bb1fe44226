"""SQL for blocks."""

from collections.abc import Mapping
from datetime import timedelta

import msgspec
from msgspec.structs import asdict

from vedette_runtime.db.queries import Queries, Where, Window, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.blocks import Block, BlockScope, BlockStatus, HostBlock
from vedette_schema.events import EvidenceWithdrawn
from vedette_schema.wire import Collection, Timestamp

BLOCK = columns(Block)
_PIECES = "unnest(coalesce(pieces, ARRAY[value])) piece"


class StoredBlock(Block, kw_only=True):
    version_at: Timestamp | None = None
    pieces: list[str] | None = None  # what is served of a range that has addresses cut out


class Cut(msgspec.Struct):
    """An address or range that is cut out of a blocked range, and the kind of its exemption."""

    range: str
    value: str
    kind: str


class _Served(msgspec.Struct, gc=False):
    piece: str
    expires_at: Timestamp | None


class UnblockRecord(msgspec.Struct):
    value: str
    at: Timestamp
    created_by: str
    version_at: Timestamp
    evidence: int | None  # None until intel has answered
    sources: list[str]


async def lock(tx: Transaction, org_id: str) -> None:
    """Serialise changes to one organisation's blocks and allowlist.

    Take this lock before making a version, which locks too, to avoid deadlocks.
    """
    await tx.lock(f"blocks {org_id}")


async def lengthen(
    tx: Transaction, ids: list[str], duration: timedelta | None, at: Timestamp | None
) -> None:
    await tx.execute(
        """UPDATE blocks SET expires_at = created_at + %(duration)s::interval, version_at = %(at)s
           WHERE id = ANY(%(ids)s)""",
        ids=ids,
        duration=duration,
        at=at,
    )


async def count_caused_by(tx: Transaction, origin: str, *, simulated: bool = False) -> int:
    """The fleet blocks that an agent and its clones have caused in the last hour."""
    return int(
        await tx.value(
            """SELECT count(*) FROM blocks
               WHERE agent_id = ANY (ARRAY(SELECT id COLLATE "default" FROM agents
                                           WHERE origin = %(id)s) || %(id)s::text)
                   AND CASE WHEN %(simulated)s THEN simulated ELSE status <> 'withheld' END
                   AND scope = 'fleet' AND created_at > %(now)s - interval '1 hour'""",
            id=origin,
            simulated=simulated,
            now=tx.now,
        )
    )


async def insert(tx: Transaction, blocks: list[StoredBlock]) -> int:
    """Returns how many were new."""
    orgs = await tx.values(
        """INSERT INTO blocks SELECT * FROM json_populate_recordset(NULL::blocks, %(rows)s)
           ON CONFLICT (id) DO NOTHING RETURNING org_id""",
        rows=records([asdict(each) for each in blocks]),
    )
    for org_id in orgs:
        tx.count("blocks", org_id)
    return len(orgs)


async def end(
    tx: Transaction, ids: list[str], status: BlockStatus, outcome: str | None, at: Timestamp | None
) -> int:
    return await tx.execute(
        """UPDATE blocks SET status = %(status)s, outcome = %(outcome)s, ended_at = %(now)s,
               version_at = %(at)s WHERE id = ANY(%(ids)s) AND status = 'active'""",
        ids=ids,
        status=status,
        outcome=outcome,
        at=at,
        now=tx.now,
    )


async def active(
    db: Queries,
    org_id: str,
    *,
    scope: BlockScope | None = None,
    values: list[str] | None = None,
    within: list[str] | None = None,
    overlapping: list[str] | None = None,
    expired_by: Timestamp | None = None,
) -> list[Block]:
    where = (
        Where("status = 'active'", *([f"scope = '{scope}'"] if scope else []))
        .equal(org_id=org_id)
        .given("value = ANY(%(values)s)", values=values)
        .given("value::inet <<= ANY(%(ranges)s::inet[])", ranges=within)
        .given("value::inet && ANY(%(overlapping)s::inet[])", overlapping=overlapping)
        .given("expires_at <= %(now)s", now=expired_by)
    )
    return await db.all(Block, f"SELECT {BLOCK} FROM blocks WHERE {where}", **where.params)


async def served(db: Queries, org_id: str) -> dict[str, Timestamp | None]:
    """What fleet's blocks add to the agents' lists, each with the end of its longest block."""
    rows = await db.all(
        _Served,
        f"""SELECT DISTINCT ON (piece) piece, expires_at FROM blocks, {_PIECES}
            WHERE org_id = %(org_id)s AND status = 'active' AND scope = 'fleet'
            ORDER BY piece, expires_at DESC NULLS FIRST""",
        org_id=org_id,
    )
    return {each.piece: each.expires_at for each in rows}


async def blocked_ranges(db: Queries, org_id: str, overlapping: list[str]) -> list[StoredBlock]:
    return await db.all(
        StoredBlock,
        f"""SELECT {columns(StoredBlock)} FROM blocks
            WHERE org_id = %(org_id)s AND status = 'active' AND scope = 'fleet'
                AND strpos(value, '/') > 0 AND value::inet && ANY(%(overlapping)s::inet[])""",
        org_id=org_id,
        overlapping=overlapping,
    )


async def cuts(db: Queries, org_id: str, ranges: list[str]) -> list[Cut]:
    """The allowlisted, own and known addresses in each range."""
    return await db.all(
        Cut,
        """SELECT DISTINCT range, value, kind FROM unnest(%(ranges)s::text[]) range, LATERAL (
               SELECT value COLLATE "C", 'allowlist' AS kind FROM allowlist
               WHERE org_id = %(org_id)s
                   AND CASE WHEN type = 'ip' THEN value::inet && range::inet END
               UNION ALL SELECT value, kind FROM spared
               WHERE net && range::inet AND ended_at IS NULL AND org_id || '' = %(org_id)s
                   AND kind <> 'never_block' OFFSET 0) exempt
           ORDER BY range, kind, value""",
        org_id=org_id,
        ranges=ranges,
    )


async def set_pieces(
    tx: Transaction, block_id: str, pieces: list[str] | None, at: Timestamp
) -> None:
    sql = "UPDATE blocks SET pieces = %(pieces)s, version_at = %(at)s WHERE id = %(id)s"
    await tx.execute(sql, id=block_id, pieces=pieces, at=at)


async def orgs_with_cut_ranges(db: Queries) -> list[str]:
    sql = "SELECT DISTINCT org_id FROM blocks WHERE status = 'active' AND pieces IS NOT NULL"
    return await db.values(sql)


async def of_hosts(db: Queries, agent_ids: list[str]) -> list[Block]:
    """The active blocks that these hosts made by their own rules."""
    sql = f"""SELECT {BLOCK} FROM blocks
              WHERE agent_id = ANY(%(ids)s) AND status = 'active' AND scope = 'host'"""
    return await db.all(Block, sql, ids=agent_ids)


def _of_host(agent_id: str) -> Where:
    return Where("status = 'active' AND scope = 'host'").equal(agent_id=agent_id)


async def page_of_host(db: Queries, agent_id: str, window: Window) -> Collection[HostBlock]:
    """A host's active blocks, latest expiry first, so that one expiring shifts no other's page."""
    return await db.page(
        HostBlock,
        select=columns(HostBlock),
        source="blocks",
        where=_of_host(agent_id),
        order="expires_at DESC, id",
        window=window,
    )


async def count_of_host(db: Queries, agent_id: str) -> int:
    where = _of_host(agent_id)
    return int(await db.value(f"SELECT count(*) FROM blocks WHERE {where}", **where.params))


async def count_manual(db: Queries, org_id: str) -> int:
    sql = """SELECT count(*) FROM blocks WHERE org_id = %(org_id)s
             AND status = 'active' AND scope = 'fleet' AND agent_id IS NULL"""
    return int(await db.value(sql, org_id=org_id))


async def latest(db: Queries, org_id: str, value: str) -> list[StoredBlock]:
    """The blocks that overlap a value: those in force, fleet's first, and the ten latest others."""
    select = f"""SELECT {columns(StoredBlock)} FROM blocks
                 WHERE org_id || '' = %(org_id)s AND value::inet && %(value)s::inet"""
    return await db.all(
        StoredBlock,
        f"""({select} AND status = 'active'
                ORDER BY scope, masklen(value::inet), hostname LIMIT 1000)
            UNION ALL ({select} AND status <> 'active' ORDER BY created_at DESC LIMIT 10)""",
        org_id=org_id,
        value=value,
    )


async def an_org_with_expired(tx: Transaction) -> str | None:
    sql = "SELECT org_id FROM blocks WHERE status = 'active' AND expires_at <= %(now)s LIMIT 1"
    org_id: str | None = await tx.value(sql, now=tx.now)
    return org_id


async def changed_since(db: Queries, org_id: str, since: Timestamp) -> list[str]:
    sql = f"""SELECT DISTINCT piece FROM blocks, {_PIECES}
              WHERE org_id = %(org_id)s AND version_at > %(since)s AND scope = 'fleet'"""
    return await db.values(sql, org_id=org_id, since=since)


async def get(db: Queries, block_id: str, org_id: str | None) -> StoredBlock | None:
    where = Where().equal(id=block_id, org_id=org_id)
    return await db.one(
        StoredBlock, f"SELECT {columns(StoredBlock)} FROM blocks WHERE {where}", **where.params
    )


async def page(
    db: Queries,
    org_id: str | None,
    covering: str | None,
    filters: Mapping[str, object],
    window: Window,
) -> Collection[Block]:
    where = Where().equal(**filters).given("value::inet >>= %(value)s::inet", value=covering)
    total = None if where else await db.total("blocks", org_id)
    return await db.page(
        Block,
        select=BLOCK,
        source="blocks",
        where=where.equal(org_id=org_id),
        order="created_at DESC, id DESC",
        key="id",
        window=window,
        total=total,
    )


async def save_unblockings(
    tx: Transaction, org_id: str, values: list[str], by: str, at: Timestamp
) -> None:
    await tx.execute(
        """INSERT INTO unblockings
           SELECT %(org_id)s, unnest(%(values)s::text[]), %(at)s, %(by)s, %(at)s
           ON CONFLICT (org_id, value) DO UPDATE SET at = %(at)s, created_by = %(by)s,
               version_at = %(at)s, evidence = NULL, sources = '{}'""",
        org_id=org_id,
        values=values,
        by=by,
        at=at,
    )


async def settle_unblocking(tx: Transaction, answer: EvidenceWithdrawn, at: Timestamp) -> None:
    await tx.execute(
        """UPDATE unblockings
           SET evidence = %(evidence)s, sources = %(sources)s, version_at = %(version_at)s
           WHERE org_id = %(org_id)s AND value = %(value)s AND at = %(at)s""",
        **asdict(answer),
        version_at=at,
    )


async def unblocking(db: Queries, org_id: str, value: str) -> UnblockRecord | None:
    """The evidence of a range is that of the addresses that were unblocked with it."""
    sql = """SELECT value, at, created_by, version_at, sources, evidence + (
                 SELECT coalesce(sum(evidence), 0)::int FROM unblockings
                 WHERE org_id = asked.org_id AND at = asked.at AND value::inet << asked.value::inet
                 ) AS evidence
             FROM unblockings asked WHERE org_id = %(org_id)s AND value = %(value)s"""
    return await db.one(UnblockRecord, sql, org_id=org_id, value=value)


async def unblocked(
    db: Queries, org_id: str, *, since: Timestamp | None = None, values: list[str] | None = None
) -> dict[str, Timestamp]:
    """When each address was last unblocked."""
    where = Where().equal(org_id=org_id).given("at > %(since)s", since=since)
    where.given("value = ANY(%(values)s)", values=values)
    sql = f"SELECT {columns(UnblockRecord)} FROM unblockings WHERE {where}"
    return {each.value: each.at for each in await db.all(UnblockRecord, sql, **where.params)}

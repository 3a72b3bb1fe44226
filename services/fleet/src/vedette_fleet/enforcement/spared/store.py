"""SQL for spared addresses, and for holes.

A hole is an own or known address that intel lists, by itself or within a range. It is cut out of
the lists that the organisation's agents get.
"""

import msgspec

from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.addresses import SparedKind
from vedette_schema.feeds import Spared
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import Timestamp

_AT_ONCE = 5000
_ADD = """INSERT INTO spared SELECT agent_id, kind, value, org_id, value::inet, until
    FROM json_populate_recordset(NULL::spared, %(rows)s) ORDER BY 1, 2, 3
    ON CONFLICT (agent_id, kind, value) DO UPDATE
        SET until = greatest(spared.until, excluded.until), ended_at = NULL,
            version_at = CASE WHEN spared.ended_at IS NULL THEN spared.version_at END
        WHERE spared.ended_at IS NOT NULL OR excluded.until > spared.until"""
_END = "UPDATE spared SET ended_at = %(now)s, version_at = NULL WHERE ended_at IS NULL"


def _around(address: str) -> str:
    """SQL for the rows in force that cover an address.

    `|| ''` keeps the planner off the index on `org_id`, so that it uses the one on ranges.
    """
    return f"""FROM spared WHERE net >>= {address}::inet AND ended_at IS NULL
        AND spared.org_id || '' = %(org_id)s"""


class SparedRow(msgspec.Struct, frozen=True):
    agent_id: str
    org_id: str
    kind: SparedKind
    value: str
    until: Timestamp | None = None


class SparingHost(msgspec.Struct):
    """Why an address is spared. For each kind, this is the host that spares it the longest."""

    address: str
    kind: SparedKind
    value: str
    hostname: str
    until: Timestamp | None


class SparedChange(msgspec.Struct):
    kind: SparedKind
    value: str
    ended: bool


class _Group(msgspec.Struct):
    known: bool
    in_force: bool
    values: list[str]


async def add(tx: Transaction, rows: list[SparedRow]) -> None:
    if rows:
        await tx.execute(_ADD, rows=records(rows))


async def replace_hosts(tx: Transaction, agent_ids: list[str], rows: set[SparedRow]) -> None:
    """Replace these agents' own and never-block addresses with `rows`.

    An agent that no longer vouches for sign-ins also loses the addresses that it made known.
    """
    await tx.execute(
        f"""{_END} AND agent_id = ANY(%(ids)s) AND CASE kind
                WHEN 'known' THEN NOT (SELECT vouches FROM agents WHERE id = agent_id)
                ELSE (agent_id, kind, value) NOT IN (
                    SELECT agent_id, kind, value
                    FROM json_populate_recordset(NULL::spared, %(rows)s)) END""",
        ids=agent_ids,
        rows=records(rows),
        now=tx.now,
    )
    await add(tx, list(rows))


async def end_of_agents(tx: Transaction, agent_ids: list[str]) -> None:
    await tx.execute(f"{_END} AND agent_id = ANY(%(ids)s)", ids=agent_ids, now=tx.now)


async def take_back_known(
    tx: Transaction, org_id: str, address: str, until: Timestamp | None
) -> None:
    """After a suspicious sign-in, keep the address known only until `until`, or else until now."""
    await tx.execute(
        """UPDATE spared SET until = least(until, coalesce(%(until)s, %(now)s))
           WHERE net = %(address)s::inet AND org_id || '' = %(org_id)s AND kind = 'known'
               AND ended_at IS NULL""",
        org_id=org_id,
        address=address,
        until=until,
        now=tx.now,
    )


async def end_lapsed(tx: Transaction) -> None:
    await tx.execute(
        f"""{_END} AND ctid = ANY (ARRAY(SELECT ctid FROM spared
                WHERE until <= %(now)s AND ended_at IS NULL FOR UPDATE SKIP LOCKED))""",
        now=tx.now,
    )


async def covers(
    db: Queries, org_id: str, addresses: list[str], now: Timestamp
) -> list[SparingHost]:
    if not addresses:
        return []
    return await db.all(
        SparingHost,
        f"""SELECT DISTINCT ON (address, kind) address, kind, value, until,
                coalesce((SELECT hostname FROM agents WHERE id = agent_id), agent_id) AS hostname
            FROM unnest(%(addresses)s::text[]) address, LATERAL (
                SELECT * {_around("address")} AND coalesce(until > %(now)s, true) OFFSET 0) around
            ORDER BY address, kind, until DESC, agent_id""",
        org_id=org_id,
        addresses=addresses,
        now=now,
    )


async def never_blocked_in(db: Queries, org_id: str, value: str) -> list[str]:
    """Some of the hosts' never-block values that overlap an address or a range."""
    sql = """SELECT DISTINCT value FROM spared WHERE net && %(value)s::inet AND ended_at IS NULL
             AND kind = 'never_block' AND org_id || '' = %(org_id)s ORDER BY value LIMIT 5"""
    return await db.values(sql, org_id=org_id, value=value)


async def an_org_with_unpublished(tx: Transaction) -> str | None:
    org_id: str | None = await tx.value(
        "SELECT org_id FROM spared WHERE version_at IS NULL LIMIT 1 FOR UPDATE SKIP LOCKED"
    )
    return org_id


async def publish(tx: Transaction, org_id: str, at: Timestamp) -> list[SparedChange]:
    return await tx.all(
        SparedChange,
        f"""UPDATE spared SET version_at = %(at)s WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM spared WHERE org_id = %(org_id)s AND version_at IS NULL
                LIMIT {_AT_ONCE} FOR UPDATE SKIP LOCKED))
            RETURNING kind, value, ended_at IS NOT NULL AS ended""",
        org_id=org_id,
        at=at,
    )


async def changes(db: Queries, org_id: str, since: Timestamp | None) -> tuple[Spared, Spared]:
    """The addresses to add and to remove since a version. With no `since`, all in force."""
    in_force = f"EXISTS (SELECT {_around('changed.value')} AND value = changed.value"
    groups = await db.all(
        _Group,
        f"""SELECT known, in_force, array_agg(value ORDER BY value) AS values FROM (
                SELECT *, NOT ended OR {in_force} AND (kind = 'known') = known) AS in_force FROM (
                    SELECT kind = 'known' AS known, value, bool_and(ended_at IS NOT NULL) AS ended
                    FROM spared WHERE org_id = %(org_id)s
                        AND {"version_at > %(since)s" if since else "ended_at IS NULL"}
                    GROUP BY 1, 2) changed) judged
            GROUP BY 1, 2""",
        org_id=org_id,
        since=since,
    )
    added, removed = Spared(), Spared()
    for group in groups:
        lists = added if group.in_force else removed
        (lists.known if group.known else lists.hosts).extend(group.values)
    return added, removed


async def holes(db: Queries, org_id: str) -> list[str]:
    return await db.values("SELECT value FROM holes WHERE org_id = %(org_id)s", org_id=org_id)


async def cut_holes_in(tx: Transaction, listed: list[str]) -> list[str]:
    """Add holes for own and known addresses in new listings. Returns the organisations affected."""
    return await tx.values(
        """WITH cut AS (
               INSERT INTO holes SELECT DISTINCT org_id, value
               FROM json_array_elements_text(%(listed)s) AS given (listing), LATERAL (
                   SELECT org_id, value FROM spared WHERE net <<= listing::inet
                       AND ended_at IS NULL AND kind <> 'never_block' OFFSET 0) within
               ON CONFLICT DO NOTHING RETURNING org_id)
           SELECT DISTINCT org_id FROM cut ORDER BY 1""",
        listed=records(listed),
    )


async def review_holes(tx: Transaction, org_id: str, addresses: set[str]) -> bool:
    """Add or remove the holes of these addresses, and return whether any hole changed."""
    return bool(
        await tx.value(
            f"""WITH judged AS (
                    SELECT address, EXISTS (
                            SELECT {_around("address")} AND kind <> 'never_block') AS spared,
                        EXISTS (SELECT FROM entries WHERE id = own_id AND listed OFFSET 0)
                        OR EXISTS (SELECT FROM entries WHERE net >> address::inet AND listed)
                            AS listed
                    FROM json_each_text(%(ids)s) AS changed (address, own_id)),
                cut AS (INSERT INTO holes SELECT %(org_id)s, address FROM judged
                        WHERE spared AND listed ON CONFLICT DO NOTHING RETURNING value),
                filled AS (DELETE FROM holes USING judged
                           WHERE org_id = %(org_id)s AND value = address AND NOT spared
                           RETURNING value)
                SELECT EXISTS (TABLE cut) OR EXISTS (TABLE filled)""",
            org_id=org_id,
            ids=records({address: indicator_id(address) for address in addresses}),
        )
    )

"""SQL for fleet's copy of intel's lists, rules and campaigns."""

from datetime import timedelta
from typing import Literal

import msgspec

from vedette_runtime.db.bulk import batch, rows_of
from vedette_runtime.db.queries import Queries, Where, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.campaigns import ACTIVE_DAYS
from vedette_schema.events import (
    CampaignEnded,
    CampaignState,
    IndicatorChange,
    Membership,
    RuleChanged,
)
from vedette_schema.fleet import AgentStatus
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import Timestamp

Progress = Literal["spares", "silent", "behind", "holds", "failing", "unproven", "done"]


class Change(msgspec.Struct):
    """What a receipt is about."""

    org_id: str
    at: Timestamp  # the version that carried it
    address: str | None = None
    blocking: bool = False  # a block in force, which an agent that is silent may have lost
    agent_id: str | None = None  # where it concerns one host alone
    holders: frozenset[str] = frozenset()  # of an end: those that still have a block of their own


class AgentProgress(msgspec.Struct):
    agent_id: str
    hostname: str
    status: AgentStatus
    progress: Progress
    error: str | None
    count: int
    place: int


class Bundle(msgspec.Struct):
    at: Timestamp
    announced: Timestamp
    announced_at: Timestamp


class OrgBundle(msgspec.Struct):
    at: Timestamp
    recut_at: Timestamp
    synced_at: Timestamp | None
    org_id: str | None  # None while it has had no version of its own
    marked: bool  # it has had marked entries, and the reader may see them


class Listing(msgspec.Struct):
    value: str
    listing_at: Timestamp
    marked: bool


class Match(msgspec.Struct):
    indicator_id: str
    campaign_id: str
    name: str


def _rows(structs: list[Membership] | list[CampaignState]) -> object:
    return records([msgspec.structs.asdict(each) for each in structs])


async def bundle(db: Queries) -> Bundle:
    return await db.exactly(Bundle, f"SELECT {columns(Bundle)} FROM bundle")


async def _next_version(tx: Transaction) -> Timestamp:
    """The lock on the counter is held until the commit, so versions appear in order."""
    at: Timestamp = await tx.value(
        """WITH next AS (UPDATE bundle SET last = greatest(last + '1 ms', %(now)s) RETURNING last)
           INSERT INTO versions TABLE next RETURNING at""",
        now=tx.now,
    )
    return at


async def new_version(tx: Transaction, *, recut: bool) -> Timestamp:
    at = await _next_version(tx)
    sql = "UPDATE bundle SET at = %(at)s, recut_at = coalesce(%(recut)s, recut_at)"
    await tx.execute(sql, at=at, recut=at if recut else None)
    return at


async def new_org_version(tx: Transaction, org_id: str, *, recut: bool) -> Timestamp:
    at = await _next_version(tx)
    await tx.execute(
        """INSERT INTO org_bundles VALUES (%(org_id)s, %(at)s, %(recut)s) ON CONFLICT (org_id)
           DO UPDATE SET at = %(at)s, recut_at = coalesce(%(recut)s, org_bundles.recut_at)""",
        org_id=org_id,
        at=at,
        recut=at if recut else None,
    )
    return at


async def new_marked_version(tx: Transaction, org_id: str, *, recut: bool) -> Timestamp:
    at = await _next_version(tx)
    await tx.execute(
        """INSERT INTO org_bundles (org_id, marked_at, marked_recut_at)
           VALUES (%(org_id)s, %(at)s, %(recut)s) ON CONFLICT (org_id) DO UPDATE
           SET marked_at = %(at)s,
               marked_recut_at = coalesce(%(recut)s, org_bundles.marked_recut_at)""",
        org_id=org_id,
        at=at,
        recut=at if recut else None,
    )
    return at


async def bundle_for(db: Queries, org_id: str, *, inside: bool) -> OrgBundle:
    """The versions that marked entries made count only for a reader who is `inside`."""
    at, recut_at = ("marked_at", "marked_recut_at") if inside else ("NULL::timestamptz",) * 2
    return await db.exactly(
        OrgBundle,
        f"""SELECT greatest(bundle.at, own.at, {at}) AS at, synced_at,
                greatest(bundle.recut_at, own.recut_at, {recut_at}) AS recut_at,
                CASE WHEN coalesce(own.at, {at}) IS NOT NULL THEN org_id END AS org_id,
                {at} IS NOT NULL AS marked
            FROM bundle LEFT JOIN org_bundles own ON org_id = %(org_id)s""",
        org_id=org_id,
    )


async def listed_among(db: Queries, addresses: list[str]) -> list[str]:
    """Those that intel's lists hold, as entries of their own or as pieces of a range."""
    return await db.values(
        """SELECT value FROM entries WHERE id = ANY(%(ids)s) AND listed
           UNION SELECT piece FROM entries, unnest(pieces) piece
           WHERE pieces IS NOT NULL AND listed AND piece = ANY(%(addresses)s)""",
        ids=[indicator_id(each) for each in addresses],
        addresses=addresses,
    )


async def listings_around(db: Queries, address: str, marked_org: str | None) -> list[Listing]:
    """The listed entries that serve an address: itself, and then ranges from the narrowest."""
    serving = """listed AND (id = %(id)s OR net >> %(address)s::inet
        AND coalesce(%(address)s::inet <<= ANY(pieces::inet[]), true))"""
    return await db.all(
        Listing,
        f"""SELECT value, min(listing_at) AS listing_at, bool_and(marked) AS marked FROM (
                SELECT value, net, listing_at, false AS marked FROM entries WHERE {serving}
                UNION ALL SELECT value, net, listing_at, true FROM marked_entries
                WHERE org_id = %(marked_org)s AND {serving}) serving
            GROUP BY value, net ORDER BY net DESC NULLS FIRST""",
        marked_org=marked_org,
        id=indicator_id(address),
        address=address,
    )


async def any_range_around(db: Queries, addresses: list[str]) -> bool:
    """Also one that has lately left the lists."""
    return bool(
        await db.value(
            """SELECT EXISTS (SELECT FROM unnest(%(inner)s::inet[]) address
                              JOIN entries ON net >> address)""",
            inner=addresses,
        )
    )


async def progress(db: Queries, change: Change, most: int) -> list[AgentProgress]:
    """The first agents of each kind of progress with a version, and how many there are of it.

    An agent that does not say whether it enforces is taken at its word that it runs the version.
    Release 0.1.0 of vedette-agent is not, since it says that with no firewall too.
    """
    where = Where().equal(org_id=change.org_id, id=change.agent_id)
    return await db.all(
        AgentProgress,
        f"""SELECT * FROM (
                SELECT id AS agent_id, hostname, status, progress,
                    CASE WHEN progress = 'failing' THEN enforcement_error END AS error,
                    count(*) OVER (PARTITION BY progress),
                    row_number() OVER (PARTITION BY progress ORDER BY hostname, id) AS place
                FROM agents, LATERAL (SELECT (bundle_at >= %(at)s) IS NOT TRUE AS behind) lag,
                    LATERAL (SELECT CASE
                        WHEN %(address)s::inet <<= ANY((never_block || addresses)::inet[])
                            THEN 'spares'
                        WHEN status <> 'online' AND (behind OR %(blocking)s) THEN 'silent'
                        WHEN behind THEN 'behind'
                        WHEN id = ANY(%(holders)s) THEN 'holds'
                        WHEN NOT enforcing THEN 'failing'
                        WHEN enforcing IS NULL AND version = '0.1.0' THEN 'unproven'
                        ELSE 'done' END AS progress) judged
                WHERE {where}) sorted
            WHERE place <= {most} ORDER BY hostname, agent_id""",
        **where.params,
        at=change.at,
        address=change.address,
        blocking=change.blocking,
        holders=list(change.holders),
    )


async def is_version(db: Queries, at: Timestamp) -> bool:
    return bool(await db.value("SELECT EXISTS (SELECT FROM versions WHERE at = %(at)s)", at=at))


async def note_synced(tx: Transaction) -> None:
    await tx.execute("UPDATE bundle SET synced_at = %(now)s", now=tx.now)


async def note_announced(tx: Transaction, at: Timestamp) -> None:
    await tx.execute(
        "UPDATE bundle SET announced = %(at)s, announced_at = %(now)s", at=at, now=tx.now
    )


async def save_entries(tx: Transaction, changes: list[IndicatorChange], at: Timestamp) -> None:
    await tx.execute(
        f"""INSERT INTO entries SELECT id, type, value, listed, pieces, %(at)s,
                CASE WHEN type = 'ip' AND strpos(value, '/') > 0 THEN value::inet END
            FROM {rows_of("entries")}
            ON CONFLICT (id) DO UPDATE SET listed = excluded.listed, pieces = excluded.pieces,
                listing_at = excluded.listing_at""",
        **batch(changes),
        at=at,
    )


async def save_rule(tx: Transaction, rule: RuleChanged, at: Timestamp) -> None:
    await tx.execute(
        """INSERT INTO rules VALUES (%(family)s, %(id)s, %(name)s, %(content)s, %(at)s, %(at)s)
           ON CONFLICT (family, id) DO UPDATE SET name = excluded.name, content = excluded.content,
               changed_at = %(at)s,
               added_at = CASE WHEN rules.content IS NULL THEN %(at)s ELSE rules.added_at END""",
        **msgspec.structs.asdict(rule),
        at=at,
    )


async def save_campaigns(tx: Transaction, campaigns: list[CampaignState]) -> None:
    await tx.execute(
        """INSERT INTO campaigns SELECT * FROM json_populate_recordset(NULL::campaigns, %(rows)s)
           ON CONFLICT (id) DO UPDATE
               SET name = excluded.name, last_activity = excluded.last_activity""",
        rows=_rows(campaigns),
    )


async def end_campaign(tx: Transaction, ended: CampaignEnded) -> None:
    await tx.execute(
        """WITH gone AS (DELETE FROM campaigns WHERE id = %(id)s),
               moved AS (DELETE FROM members WHERE campaign_id = %(id)s RETURNING indicator_id)
           INSERT INTO members SELECT %(merged_into)s::text, indicator_id FROM moved
           WHERE %(merged_into)s::text IS NOT NULL ON CONFLICT DO NOTHING""",
        **msgspec.structs.asdict(ended),
    )


async def change_members(tx: Transaction, joined: list[Membership], left: list[Membership]) -> None:
    await tx.execute(
        """WITH gone AS (
               DELETE FROM members USING json_populate_recordset(NULL::members, %(left)s) old
               WHERE members.campaign_id = old.campaign_id
                   AND members.indicator_id = old.indicator_id)
           INSERT INTO members SELECT * FROM json_populate_recordset(NULL::members, %(joined)s)
           ON CONFLICT DO NOTHING""",
        joined=_rows(joined),
        left=_rows(left),
    )


async def active_campaigns(tx: Transaction, indicator_ids: list[str], limit: int) -> list[Match]:
    return await tx.all(
        Match,
        """SELECT indicator_id, campaign_id, name FROM members JOIN campaigns ON id = campaign_id
           WHERE indicator_id = ANY(%(ids)s) AND last_activity >= %(since)s
           ORDER BY indicator_id, campaign_id LIMIT %(limit)s""",
        ids=indicator_ids,
        since=tx.now - timedelta(days=ACTIVE_DAYS),
        limit=limit,
    )


async def clear(tx: Transaction) -> None:
    for table in ("entries", "marked_entries", "rules", "campaigns", "members"):
        await tx.execute(f"DELETE FROM {table}")


async def forget_removals(tx: Transaction, before: Timestamp) -> None:
    """The versions go with them, so that an agent that old gets everything."""
    await tx.execute(
        "DELETE FROM versions WHERE at < %(before)s AND at < (SELECT at FROM bundle)", before=before
    )
    oldest = "(SELECT min(at) FROM versions)"
    for table in ("entries", "marked_entries"):
        await tx.execute(f"DELETE FROM {table} WHERE NOT listed AND listing_at <= {oldest}")
    await tx.execute(f"DELETE FROM rules WHERE content IS NULL AND changed_at <= {oldest}")

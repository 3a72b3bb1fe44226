"""SQL for fleet's copy of intel's lists, rules and campaigns."""

from datetime import timedelta

import msgspec

from vedette_domain.bulk import batch, rows_of
from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.campaigns import ACTIVE_DAYS
from vedette_schema.events import (
    CampaignEnded,
    CampaignState,
    IndicatorChange,
    Membership,
    RuleChanged,
)
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import Timestamp


class Listing(msgspec.Struct):
    value: str
    listing_at: Timestamp
    marked: bool


class CampaignMember(msgspec.Struct):
    indicator_id: str
    campaign_id: str
    name: str


def _rows(structs: list[Membership] | list[CampaignState]) -> object:
    return records([msgspec.structs.asdict(each) for each in structs])


async def listed_among(db: Queries, addresses: list[str]) -> list[str]:
    """Those addresses that intel lists, by themselves or as a piece of a partly protected range."""
    return await db.values(
        """SELECT value FROM entries WHERE id = ANY(%(ids)s) AND listed AND pieces IS NULL
           UNION SELECT piece FROM entries, unnest(pieces) piece
           WHERE pieces IS NOT NULL AND listed AND piece = ANY(%(addresses)s)""",
        ids=[indicator_id(each) for each in addresses],
        addresses=addresses,
    )


async def listings_around(db: Queries, address: str, marked_org: str | None) -> list[Listing]:
    """The listed entries that cover an address: itself, and then ranges from the narrowest."""
    serving = """listed AND (id = %(id)s OR net >> %(address)s::inet
        AND coalesce(%(address)s::inet && ANY(pieces::inet[]), true))"""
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


async def listings_within(db: Queries, value: str, marked_org: str | None) -> list[Listing]:
    """The first 20 listed entries that lie inside a range.

    Single addresses have no index by place, so their first number is compared before parsing any.
    """
    inside = """listed AND CASE WHEN type = 'ip' AND starts_with(value, %(start)s)
        THEN value::inet << %(range)s::inet END"""
    separator = ":" if ":" in value else "."
    return await db.all(
        Listing,
        f"""SELECT value, min(listing_at) AS listing_at, bool_and(marked) AS marked FROM (
                SELECT value, listing_at, false AS marked FROM entries WHERE {inside}
                UNION ALL SELECT value, listing_at, true FROM marked_entries
                WHERE org_id = %(marked_org)s AND {inside}) inside
            GROUP BY value ORDER BY value LIMIT 20""",
        marked_org=marked_org,
        start=value.partition(separator)[0] + separator,
        range=value,
    )


async def any_range_around(db: Queries, addresses: list[str]) -> bool:
    """Whether a range that is listed, or recently was, contains one of the addresses."""
    return bool(
        await db.value(
            """SELECT EXISTS (SELECT FROM unnest(%(inner)s::inet[]) address
                              JOIN entries ON net >> address)""",
            inner=addresses,
        )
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


async def active_campaigns(
    tx: Transaction, indicator_ids: list[str], limit: int
) -> list[CampaignMember]:
    return await tx.all(
        CampaignMember,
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

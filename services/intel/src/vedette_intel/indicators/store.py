"""SQL for reading indicators."""

import math

import msgspec

from vedette_intel.indicators import reputation
from vedette_intel.indicators.record import Evidence, Record
from vedette_runtime.db.queries import Queries, Where, Window, columns, records
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category, Status
from vedette_schema.wire import Collection, Timestamp

RECORD = columns(Record)
EVIDENCE = columns(Evidence)
KNOWN = "status <> 'unknown'"
_MAX_RELATED = 50
_HALF_LIFE = f"""CASE type {
    " ".join(f"WHEN '{kind}' THEN {life}::float8" for kind, life in reputation.HALF_LIFE.items())
} END"""
# log2 of the present evidence.
_STRENGTH = f"""greatest(vouched - %(now)s / {_HALF_LIFE},
    least(coalesce(community, '-Infinity') - %(now)s / {_HALF_LIFE}, 0))"""


class Found(Record, kw_only=True, gc=False):
    covers: str | None  # set on a listed range: the address that was asked about
    campaigns: list[str] | None
    related: msgspec.Raw | None


class Weighed(Evidence, kw_only=True, gc=False):
    """Direct evidence, or a claim, with the name and marking of its import if it has one."""

    tlp: int
    origin: str | None
    name: str | None
    import_tlp: int | None
    reporters: int


class Filters(msgspec.Struct, kw_only=True):
    type: IndicatorType | None
    source: str | None
    min_reputation: float | None
    max_reputation: float | None
    status: Status | None
    category: Category | None
    campaign: str | None
    since: Timestamp | None


async def find(db: Queries, ids: list[str], addresses: list[str]) -> list[Found]:
    """The indicators with these ids, and the listed ranges around these addresses.

    The lists go as JSON, since PostgreSQL plans afresh for each array whose length it can see.
    """
    return await db.all(
        Found,
        f"""SELECT {RECORD}, NULL AS covers,
                (SELECT array_agg(campaign_id ORDER BY joined_at, campaign_id) FROM members
                 WHERE indicator_id = indicators.id) AS campaigns,
                (SELECT json_agg(related) FROM (
                    SELECT value, type, relation FROM relations WHERE indicator_id = indicators.id
                    ORDER BY relation, other_id LIMIT {_MAX_RELATED}) related) AS related
            FROM indicators WHERE id = ANY(ARRAY(SELECT json_array_elements_text(%(ids)s)))
                AND {KNOWN}
            UNION ALL
            SELECT {RECORD}, address, NULL, NULL
            FROM json_array_elements_text(%(addresses)s) AS asked (address), LATERAL (
                SELECT * FROM indicators WHERE net >> address::inet AND listed OFFSET 0) around""",
        ids=records(ids),
        addresses=records(addresses),
    )


async def unknown_among(db: Queries, ids: list[str]) -> list[str]:
    sql = f"""SELECT unnest(%(ids)s::text[])
              EXCEPT SELECT id FROM indicators WHERE id = ANY(%(ids)s) AND {KNOWN}"""
    return await db.values(sql, ids=ids)


async def records_of(db: Queries, ids: list[str]) -> list[Record]:
    return await db.all(Record, f"SELECT {RECORD} FROM indicators WHERE id = ANY(%(ids)s)", ids=ids)


async def page(db: Queries, filters: Filters, now: Timestamp, window: Window) -> Collection[Record]:
    where = (
        Where(KNOWN, now=now.timestamp())
        .equal(type=filters.type, status=filters.status)
        .given("%(source)s = ANY(sources)", source=filters.source)
        .given("categories ? %(category)s", category=filters.category)
        .given("updated_at > %(since)s", since=filters.since)
        .given(
            "id IN (SELECT indicator_id FROM members WHERE campaign_id = %(campaign)s)",
            campaign=filters.campaign,
        )
    )
    if filters.max_reputation is not None:
        where.given(f"pinned OR {_STRENGTH} >= %(most)s", most=_level(filters.max_reputation))
    if filters.min_reputation:
        least = _level(math.ceil(filters.min_reputation) - 1)
        where.given(f"NOT pinned AND {_STRENGTH} < %(least)s", least=least)
    return await db.page(
        Record,
        select=RECORD,
        source="indicators",
        where=where,
        order="number DESC, id",
        window=window,
        total=await _counted(db, filters),
    )


def _level(score: float) -> float:
    needed = reputation.evidence_for(score)
    return math.log2(needed) if needed > 0 else -math.inf


async def _counted(db: Queries, filters: Filters) -> int | None:
    """The total, where a counter has it."""
    match [
        (name, value)
        for name, value in msgspec.structs.asdict(filters).items()
        if value is not None
    ]:
        case []:
            return await db.total("type")
        case [("type" | "status" | "category" as name, value)]:
            return await db.total(name, value)
    return None


async def strongest_evidence(db: Queries, indicator_id: str, now: Timestamp) -> list[Weighed]:
    return await db.all(
        Weighed,
        f"""WITH weighed AS (
                SELECT {EVIDENCE}, 0 AS tlp, NULL AS origin FROM evidence
                WHERE indicator_id = %(id)s
                UNION ALL
                SELECT indicator_id, reporter, org_id, trust,
                    CASE WHEN NOT noted AND coalesce(until > %(now)s, true) THEN level END,
                    source, at, categories, campaigns, sighted, tlp, origin
                FROM visible_claims WHERE indicator_id = %(id)s AND NOT (retracted OR superseded))
            SELECT weighed.*, name, imports.tlp AS import_tlp,
                (SELECT count(DISTINCT reporter) FROM weighed) AS reporters
            FROM weighed LEFT JOIN imports ON imports.id = origin
            ORDER BY trust = 'community', level DESC NULLS LAST, weighed.reporter, weighed.source
            LIMIT 100""",
        id=indicator_id,
        now=now,
    )

"""SQL for reading indicators."""

import math
from operator import itemgetter

import msgspec

from vedette_intel.model import reputation
from vedette_intel.model.record import Evidence, Record
from vedette_runtime.db.queries import Queries, Where, Window, columns, records
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category, Status
from vedette_schema.wire import Collection, Timestamp

RECORD = columns(Record)
EVIDENCE = columns(Evidence)
KNOWN = "status <> 'unknown'"
_MAX_RELATED = 50
# OFFSET 0 keeps each a probe of a small index. PostgreSQL might otherwise hash the whole of it.
_HAS_CONTEXT = """EXISTS (SELECT FROM claims
        WHERE indicator_id = indicators.id AND context IS NOT NULL OFFSET 0)
    OR EXISTS (SELECT FROM annotations WHERE indicator_id = indicators.id OFFSET 0)"""
_COUNTED = ("type", "status", "category")


class LookupRow(Record, kw_only=True, gc=False):
    covers: str | None  # set on a range: the address that was asked about
    campaigns: list[str] | None
    related: msgspec.Raw | None
    has_context: bool  # for some reader, though maybe not this one


class EvidenceRow(Evidence, kw_only=True, gc=False):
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


async def find(db: Queries, ids: list[str], addresses: list[str]) -> list[LookupRow]:
    """The indicators with these ids, and the listed or marked ranges around these addresses.

    The lists are sent as JSON. With arrays, PostgreSQL would plan the query again on each call.
    """
    return await db.all(
        LookupRow,
        f"""SELECT {RECORD}, NULL AS covers,
                (SELECT array_agg(campaign_id ORDER BY joined_at, campaign_id) FROM members
                 WHERE indicator_id = indicators.id) AS campaigns,
                (SELECT json_agg(related) FROM (
                    SELECT value, type, relation FROM relations WHERE indicator_id = indicators.id
                    ORDER BY relation, other_id LIMIT {_MAX_RELATED}) related) AS related,
                {_HAS_CONTEXT} AS has_context
            FROM indicators WHERE id = ANY(ARRAY(SELECT json_array_elements_text(%(ids)s)))
                AND {KNOWN}
            UNION ALL
            SELECT {RECORD}, address, NULL, NULL, has_context
            FROM json_array_elements_text(%(addresses)s) AS asked (address), LATERAL (
                SELECT *, {_HAS_CONTEXT} AS has_context FROM indicators
                WHERE net >> address::inet AND (listed OR tlp > 0) OFFSET 0) around""",
        ids=records(ids),
        addresses=records(addresses),
    )


async def unknown_among(db: Queries, ids: list[str]) -> list[str]:
    sql = f"""SELECT unnest(%(ids)s::text[])
              EXCEPT SELECT id FROM indicators WHERE id = ANY(%(ids)s) AND {KNOWN}"""
    return await db.values(sql, ids=ids)


async def records_of(db: Queries, ids: list[str]) -> list[Record]:
    return await db.all(Record, f"SELECT {RECORD} FROM indicators WHERE id = ANY(%(ids)s)", ids=ids)


async def page(
    db: Queries, filters: Filters, now: Timestamp, window: Window, *, marked: bool
) -> Collection[Record]:
    """A page of indicators. Set `marked` if `db` includes an organisation's marked records."""
    where, total = _matching(filters, now), await _counted(db, filters)
    if total is not None and window.skip >= total:
        return window.of([], total)
    if marked:
        return await _marked_page(db, where, window, total)
    if total is None:
        return await _uncounted_page(db, where, window)
    # The total is known, so scan from whichever end is nearer, and stop at the last match.
    limit = min(window.limit, total - window.skip)
    order, skip = min(
        ("DESC", window.skip), ("ASC", total - window.skip - limit), key=itemgetter(1)
    )
    return window.of(await _numbered(db, await _numbers(db, where, order, skip, limit)), total)


async def _uncounted_page(db: Queries, where: Where, window: Window) -> Collection[Record]:
    """Read a page, and count only the matches after it, so that no row is read twice."""
    numbers = await _numbers(db, where, "DESC", window.skip, window.limit)
    total = window.skip + len(numbers) if numbers else 0
    if len(numbers) == window.limit or (window.skip and not numbers):
        rest = where.given("number < %(last)s", last=min(numbers, default=None))
        total += await db.value(f"SELECT count(*) FROM indicators WHERE {rest}", **rest.params)
    return window.of(await _numbered(db, numbers), total)


async def _marked_page(
    db: Queries, where: Where, window: Window, total: int | None
) -> Collection[Record]:
    if total is None:
        sql = f"SELECT coalesce(sum(sign), 0) FROM countable WHERE {where}"
        total = int(await db.value(sql, **where.params))
    if window.skip >= total:
        return window.of([], total)
    return await db.page(
        Record,
        select=RECORD,
        source="newest_first",
        where=where,
        order="number DESC, id",
        window=window,
        total=total,
    )


async def _numbers(db: Queries, where: Where, order: str, skip: int, limit: int) -> list[int]:
    """The row numbers of a page. They are in the index, so skipped rows are never read."""
    sql = f"""SELECT number FROM indicators WHERE {where}
              ORDER BY number {order} OFFSET {skip:d} LIMIT {limit:d}"""
    return await db.values(sql, **where.params)


async def _numbered(db: Queries, numbers: list[int]) -> list[Record]:
    sql = f"""SELECT {RECORD} FROM indicators WHERE number = ANY(%(numbers)s::bigint[]) AND {KNOWN}
              ORDER BY number DESC"""
    return await db.all(Record, sql, numbers=numbers)


def _matching(filters: Filters, now: Timestamp) -> Where:
    where = (
        Where(KNOWN)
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
        _scoring(where, "", "most", filters.max_reputation, now)
    if filters.min_reputation:
        _scoring(where, "NOT", "least", math.ceil(filters.min_reputation) - 1, now)
    return where


def _scoring(where: Where, negation: str, name: str, score: float, now: Timestamp) -> None:
    """Filter on a reputation of `score` or less, by the level that it takes for each type."""
    needed = reputation.evidence_for(score)
    if needed <= 0:
        where.given(f"{negation} true")
        return
    held = "greatest(vouched, community)" if needed <= reputation.COMMUNITY_CAP else "vouched"
    levels = {
        kind: reputation.level(needed, now.timestamp(), kind) for kind in reputation.HALF_LIFE
    }
    cases = " ".join(f"WHEN '{kind}' THEN %({name}_{kind})s" for kind in levels)
    where.given(
        f"{negation} (pinned OR ({held} >= CASE type {cases} END) IS TRUE)",
        **{f"{name}_{kind}": level for kind, level in levels.items()},
    )


async def _counted(db: Queries, filters: Filters) -> int | None:
    """The number of matches from the stored counters, or None if they cannot give it.

    There are counters for single filters only, so at most one filter may exclude anything.
    """
    given = {k: v for k, v in msgspec.structs.asdict(filters).items() if v is not None}
    counts = [await db.total(name, given[name]) for name in _COUNTED if name in given]
    if 0 in counts:
        return 0
    if len(counts) < len(given):
        return None
    if len(counts) == 1:
        return counts[0]
    everything = await db.total("type")
    narrowing = [count for count in counts if count != everything]
    return min(narrowing, default=everything) if len(narrowing) < 2 else None


async def strongest_evidence(db: Queries, indicator_id: str, now: Timestamp) -> list[EvidenceRow]:
    return await db.all(
        EvidenceRow,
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

"""SQL for the matches of a search: a page of them, or all."""

from collections.abc import AsyncIterator
from operator import attrgetter, itemgetter

import msgspec

from vedette_intel.indicators import long_reads
from vedette_intel.indicators.marked.visibility import Reader
from vedette_intel.indicators.search.query import CAMPAIGNS, Plan, Search
from vedette_intel.indicators.store import KNOWN, RECORD, records_of
from vedette_intel.model.record import Record
from vedette_runtime.db.queries import Queries, Where, Window
from vedette_runtime.errors import Invalid
from vedette_schema.search import IocFilter
from vedette_schema.wire import Collection

MOST_COUNTED = 1000
_COUNTED = ("type", "status", "category")
_FOUND_AT_ONCE = 20_000
_READ_AT_ONCE = 250
_DEEPEST = 20_000


class _Match(msgspec.Struct, gc=False):
    id: str
    number: int


async def page(search: Search, window: Window, *, exact: bool = False) -> Collection[Record]:
    """A page of matches. Unless `exact`, a search by an index stops counting when it has many."""
    if not exact and (plan := search.plan()):
        return await _planned_page(search.db, plan, window)
    db, where = search.db, search.where()
    total = await _counted(db, search.wanted)
    if total is not None and window.skip >= total:
        return window.of([], total)
    if search.is_marked:
        return await _marked_page(db, where, window, total)
    if total is None:
        return await _uncounted_page(db, where, window)
    # The total is known, so scan from whichever end is nearer, and stop at the last match.
    limit = min(window.limit, total - window.skip)
    order, skip = min(
        ("DESC", window.skip), ("ASC", total - window.skip - limit), key=itemgetter(1)
    )
    return window.of(await _numbered(db, await _numbers(db, where, order, skip, limit)), total)


async def batches(search: Search) -> AsyncIterator[list[Record]]:
    """Every match once, the last to be created first. No connection is held between batches."""
    db, source = search.db, "newest_first" if search.is_marked else "indicators"
    where = search.where()
    while True:
        sql = f"""SELECT id, number FROM {source} WHERE {where}
                  ORDER BY number DESC, id LIMIT {_FOUND_AT_ONCE}"""
        found = await db.all(_Match, sql, **where.params)
        for start in range(0, len(found), _READ_AT_ONCE):
            if batch := await _read(db, found[start : start + _READ_AT_ONCE]):
                yield batch
        if len(found) < _FOUND_AT_ONCE:
            return
        # A marked record may have the number of a shared one.
        where = search.where().given(
            "number <= %(number)s AND (number < %(number)s OR id > %(id)s)",
            **msgspec.structs.asdict(found[-1]),
        )


async def campaign_name(search: Search) -> str | None:
    """The name of the campaign that is searched, if the reader knows of it."""
    if not (campaign := search.wanted.campaign):
        return None
    sql = f"SELECT min(name) FROM campaigns WHERE id = ANY(ARRAY({CAMPAIGNS}))"
    name: str | None = await search.db.value(sql, campaign=campaign)
    return name


async def _planned_page(db: Reader, plan: Plan, window: Window) -> Collection[Record]:
    """Too many matches to count are too many to sort, so they stay in the index's order."""
    most = max(MOST_COUNTED, window.skip + window.limit)
    found = await _first(db, plan, min(most, _DEEPEST) + 1)
    if len(found) > _DEEPEST and most > _DEEPEST:
        raise Invalid(
            f"page: a search is paged through its first {_DEEPEST:,} matches. "
            "Add exact=true, or get them all from /api/iocs/export."
        )
    if len(found) <= MOST_COUNTED:
        found.sort(key=attrgetter("number", "id"), reverse=True)
    answer = window.of(await _read(db, found[window.skip :][: window.limit]), len(found))
    if len(found) > most:
        answer.pagination.at_least = True
    return answer


async def _first(db: Reader, plan: Plan, count: int) -> list[_Match]:
    """The first matches, each once, though a candidate may come several times."""
    sql = f"""SELECT id, number FROM ({plan.candidates.sql} OFFSET 0) candidates (candidate),
            LATERAL (SELECT * FROM indicators WHERE id = candidate OFFSET 0) candidate_row
        WHERE {plan.where} LIMIT %(rows)s"""
    rows = count
    while True:
        params = plan.candidates.params | plan.where.params
        found = await long_reads.in_index_order(db, _Match, sql, **params, rows=rows)
        distinct = list({each.id: each for each in found}.values())
        if len(distinct) >= count or len(found) < rows:
            return distinct[:count]
        rows *= 3


async def _read(db: Queries, matches: list[_Match]) -> list[Record]:
    """Their records, in their order, without any that has been undone since."""
    held = {each.id: each for each in await records_of(db, [each.id for each in matches])}
    return [record for each in matches if (record := held.get(each.id)) and record.is_known]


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


async def _counted(db: Queries, wanted: IocFilter) -> int | None:
    """The number of matches from the stored counters, or None if they cannot give it.

    There are counters for single filters only, so at most one filter may exclude anything.
    """
    given = {k: v for k in IocFilter.__struct_fields__ if (v := getattr(wanted, k)) is not None}
    counts = [await db.total(name, given[name]) for name in _COUNTED if name in given]
    if wanted.listed is not None:
        listed = await db.total("listed")
        counts.append(listed if wanted.listed else await db.total("type") - listed)
    if 0 in counts:
        return 0
    if len(counts) < len(given):
        return None
    if len(counts) == 1:
        return counts[0]
    everything = await db.total("type")
    narrowing = [count for count in counts if count != everything]
    return min(narrowing, default=everything) if len(narrowing) < 2 else None

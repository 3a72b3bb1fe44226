"""SQL for marked records: one for each organisation, TLP ceiling and indicator."""

from collections import defaultdict

import msgspec

from vedette_domain.bulk import batch, rows_of
from vedette_domain.event_chunks import chunks
from vedette_intel.indicators.records.store import SightingRow
from vedette_intel.indicators.store import RECORD
from vedette_intel.model.record import Record
from vedette_runtime.db.queries import Queries, columns
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import Event, IndicatorChange, MarkedChanged
from vedette_schema.markings import FEED_CEILING, rank
from vedette_schema.wire import Timestamp


class Row(Record, kw_only=True, gc=False):
    org_id: str
    ceiling: int

    @property
    def record(self) -> Record:
        return Record(**{name: getattr(self, name) for name in Record.__struct_fields__})


class ChangeTimes(msgspec.Struct):
    """The times of the latest change: of any kind, to a listing, and to a range's pieces."""

    at: Timestamp | None
    listing_at: Timestamp | None
    recut_at: Timestamp | None


def revision(org_id: str) -> str:
    """The name of a revision that exists only if the organisation has had marked evidence."""
    return f"marked {org_id}"


async def lock(tx: Transaction, ids: list[str]) -> list[Row]:
    sql = f"""SELECT {RECORD}, org_id, ceiling FROM marked WHERE id = ANY(%(ids)s)
              ORDER BY org_id, ceiling, id FOR NO KEY UPDATE"""
    return await tx.all(Row, sql, ids=ids)


def save(tx: Transaction, org_id: str, ceiling: int, changed: list[Record]) -> None:
    """Insert or update marked records.

    Their numbers do not come from the indicators' sequence, since a gap there would show other
    organisations that something was stored.
    """
    updates = ", ".join(f"{name} = excluded.{name}" for name in Record.__struct_fields__)
    tx.defer(
        f"""INSERT INTO marked ({RECORD}, org_id, ceiling, number)
            SELECT {RECORD}, %(org_id)s, %(ceiling)s,
                (SELECT coalesce(max(number), 0) FROM indicators) + row_number() OVER ()
            FROM {rows_of("marked")} ON CONFLICT (org_id, ceiling, id) DO UPDATE SET {updates}""",
        **batch(changed),
        org_id=org_id,
        ceiling=ceiling,
    )


async def due(tx: Transaction, limit: int) -> set[str]:
    sql = "SELECT id FROM marked WHERE review_at <= %(now)s ORDER BY review_at LIMIT %(limit)s"
    return set(await tx.values(sql, now=tx.now, limit=limit))


def add_sightings(tx: Transaction, sightings: list[SightingRow], ranks: list[int]) -> None:
    names, by_rank = columns(SightingRow), defaultdict(list)
    for sighting, tlp in zip(sightings, ranks, strict=True):
        by_rank[tlp].append(sighting)
    sql = f"""INSERT INTO marked_sightings ({names}, tlp)
              SELECT {names}, %(tlp)s FROM {rows_of("sightings")}"""
    for tlp, rows in by_rank.items():
        tx.defer(sql, **batch(rows), tlp=tlp)


async def analyse(db: Queries) -> None:
    """Refresh the planner's statistics now. Autovacuum would leave bad plans for a minute."""
    await db.execute("ANALYZE (SKIP_LOCKED) marked, marked_changes, claims")


async def times(db: Queries, org_id: str, ceiling: int) -> ChangeTimes:
    own = "org_id = %(o)s AND ceiling = %(c)s"
    latest = (
        f"(SELECT max({name}) FROM marked_changes WHERE {own}) AS {name}"
        for name in ChangeTimes.__struct_fields__
    )
    return await db.exactly(ChangeTimes, f"SELECT {', '.join(latest)}", o=org_id, c=ceiling)


async def snapshot(db: Queries, after: str) -> tuple[Event, str] | None:
    """A page of fleet's snapshot: an organisation's listed marked records, except TLP:RED."""
    after_id, _, after_org = after.partition(" ")
    rows = await db.all(
        Row,
        f"""SELECT {RECORD}, org_id, ceiling FROM marked
            WHERE listed AND ceiling = %(ceiling)s AND (org_id, id) > (%(org_id)s, %(id)s)
            ORDER BY org_id, id LIMIT 2000""",
        ceiling=rank(FEED_CEILING),
        org_id=after_org,
        id=after_id,
    )
    listed = [
        IndicatorChange(each.id, each.type, each.value, True, True, pieces=each.pieces)
        for each in rows
        if each.org_id == rows[0].org_id
    ]
    if page := next(chunks(listed, 2000), None):
        return MarkedChanged(rows[0].org_id, FEED_CEILING, page), f"{page[-1].id} {rows[0].org_id}"
    return None

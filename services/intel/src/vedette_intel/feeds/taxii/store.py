"""SQL for reading what is or was listed, in the order of its changes."""

from datetime import datetime
from functools import partial

import msgspec

from vedette_intel.indicators import long_reads
from vedette_intel.indicators.marked.visibility import Reader
from vedette_intel.model.record import Record
from vedette_runtime.db.queries import Queries, Where, columns
from vedette_schema.wire import Timestamp

# Up to 100 changes share a millisecond, and a client that pages by time needs distinct times. So
# each indicator gets a fixed number of microseconds added.
_MICROSECONDS = "mod(number, 1000)"
_ADDED = f"at + {_MICROSECONDS} * interval '1 microsecond'"
# STIX has no use for these, which can be large.
_RECORD = (
    columns(Record)
    .replace("metadata", "'{}'::jsonb AS metadata")
    .replace("sources", "'{}'::text[] AS sources")
)


class Version(Record, kw_only=True, gc=False):
    modified: Timestamp
    added: Timestamp
    listing_at: Timestamp | None


class Match(msgspec.Struct, frozen=True):
    ids: list[str] | None
    versions: list[datetime] | None


async def versions(
    db: Reader, match: Match, after: datetime, until: Timestamp, limit: int
) -> list[Version]:
    """A page of objects. It exceeds `limit` only to include rows with the same date added."""
    if match.ids == []:
        return []
    where = (
        Where(
            "at >= date_trunc('milliseconds', %(after)s) AND at <= %(until)s",
            f"{_ADDED} > %(after)s AND type <> 'cve'",
            """(listed OR listing_at IS NOT NULL
                OR EXISTS (SELECT FROM taxii_served WHERE taxii_served.id = latest_changes.id
                           OFFSET 0))""",
            after=after,
            until=until,
        )
        .given("id = ANY(%(ids)s::text[])", ids=match.ids)
        .given("at = ANY(%(versions)s::timestamptz[])", versions=match.versions)
    )
    read = db.all if match.ids else partial(long_reads.in_index_order, db)
    return await read(
        Version,
        f"""SELECT {_RECORD}, at AS modified, {_ADDED} AS added, listing_at
            FROM latest_changes WHERE {where}
            ORDER BY at, {_MICROSECONDS} FETCH FIRST {limit:d} ROWS WITH TIES""",
        **where.params,
    )


async def note_served(db: Queries, ids: list[str]) -> None:
    await db.execute(
        "INSERT INTO taxii_served SELECT unnest(%(ids)s::text[]) ON CONFLICT DO NOTHING",
        ids=sorted(ids),
    )

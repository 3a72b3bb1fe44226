"""TAXII's filters and pages. Only the latest version of an object is kept."""

from datetime import UTC, datetime

import msgspec
from litestar import Response

from vedette_domain import feed_pages, page_size
from vedette_intel.feeds.changes.store import FeedState
from vedette_intel.feeds.taxii import stix, store
from vedette_intel.feeds.taxii.store import Match, Version
from vedette_intel.indicators.marked.visibility import Reader
from vedette_runtime.errors import Invalid, NotFound
from vedette_runtime.web.paging import Limit
from vedette_schema.wire import EPOCH, Object, Wire, encode

_MAX_LIMIT = 1000
_KEYWORDS = {"first", "last", "all"}


class TaxiiQuery(Wire):
    added_after: str | None = msgspec.field(name="added_after", default=None)
    next: str | None = None
    limit: Limit = _MAX_LIMIT
    ids: str | None = msgspec.field(name="match[id]", default=None)
    types: str = msgspec.field(name="match[type]", default="indicator")
    versions: str = msgspec.field(name="match[version]", default="last")
    spec_versions: str = msgspec.field(name="match[spec_version]", default="2.1")


class Page(msgspec.Struct):
    rows: list[Version]
    more: bool

    def response(self, name: str, items: list[Object] | list[str]) -> Response[Object]:
        if not self.rows:  # TAXII forbids an empty list
            return Response({"more": False})
        first, last = date_added(self.rows[0]), date_added(self.rows[-1])
        return Response(
            {"more": self.more} | ({"next": last} if self.more else {}) | {name: items},
            headers={"x-taxii-date-added-first": first, "x-taxii-date-added-last": last},
        )


def date_added(row: Version) -> str:
    return f"{row.added:%Y-%m-%dT%H:%M:%S.%fZ}"


async def page(db: Reader, state: FeedState, query: TaxiiQuery) -> Page:
    after = max(_time("added_after", query.added_after), _time("next", query.next))
    match, limit = _match(query), min(query.limit, _MAX_LIMIT)
    found = await store.versions(db, match, after, state.at, limit)
    rows = _until_full(found)
    # Remember what was served, so that its delisting is served too. A value that was never listed
    # must not appear.
    if unnoted := [row.id for row in rows if row.listing_at is None and not row.tlp]:
        await store.note_served(db, unnoted)
    ended_early = len(found) >= limit or len(rows) < len(found)
    more = ended_early and await store.versions(db, match, rows[-1].added, state.at, 1)
    return Page(rows, bool(more))


def _until_full(rows: list[Version]) -> list[Version]:
    """A page of long URLs ends early, but never among rows with the same date added."""
    # A value is served as the name and again in the pattern.
    sizes = (feed_pages.weight(2 * len(encode((row.value, row.pieces)))) for row in rows)
    count = feed_pages.fitting(sizes, page_size.FULL_BYTES)
    return [row for row in rows if row.added <= rows[count - 1].added]


async def of_object(db: Reader, state: FeedState, query: TaxiiQuery, object_id: str) -> Page:
    if not await store.versions(
        db, Match(stix.indicator_ids([object_id]), None), EPOCH, state.at, 1
    ):
        raise NotFound("There is no such object.")
    return await page(db, state, msgspec.structs.replace(query, ids=object_id))


def _match(query: TaxiiQuery) -> Match:
    versions = set(query.versions.split(","))
    times = [_time("match[version]", each) for each in versions - _KEYWORDS]
    if "indicator" not in query.types.split(",") or "2.1" not in query.spec_versions.split(","):
        return Match([], None)
    ids = stix.indicator_ids(query.ids.split(",")) if query.ids else None
    return Match(ids, None if versions & _KEYWORDS else times)


def _time(field: str, text: str | None) -> datetime:
    """Parse a time as a datetime, since a Timestamp would drop the microseconds."""
    if text is None:
        return EPOCH
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Invalid(f"{field}: expected a time, such as 2026-03-07T12:00:00.000Z") from None

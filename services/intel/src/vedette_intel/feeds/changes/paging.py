"""Pages of the change feed. docs/guides/administrator/feeds.md says what a client can rely on."""

import base64
from datetime import timedelta
from typing import Annotated, Literal, cast, get_args

import msgspec
from msgspec import Meta

from vedette_intel.feeds.changes import store
from vedette_intel.feeds.changes.store import ChangedRecord, FeedState
from vedette_intel.indicators import views
from vedette_intel.indicators.marked.visibility import Reader
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Gone, Invalid
from vedette_schema.feeds import FeedIoc, FeedPage, FeedType, Removal
from vedette_schema.markings import TLPS
from vedette_schema.wire import EPOCH, Name, Timestamp, decode, encode

_AFTER_EVERY_ID = "~"


class Cursor(msgspec.Struct, array_like=True):
    """A position in the feed. `entry_id` is the log's last entry when the cursor was issued."""

    at: Timestamp
    after_id: Name
    type: FeedType | None
    unused: int  # always 0; it keeps the layout of the cursors that clients already hold
    entry_id: Annotated[str, Meta(pattern=r"^[0-9a-f]*$")]

    def __str__(self) -> str:
        return base64.urlsafe_b64encode(encode(self)).decode().rstrip("=")


async def resume(db: Queries, text: str) -> Cursor:
    try:
        cursor = decode(base64.urlsafe_b64decode(text + "=="), Cursor)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise Invalid("cursor: is not a nextCursor of this feed") from None
    if not await store.log_holds(db, cursor.entry_id):
        raise Gone(
            "cursor: is too old, or from before a restore. Drop what you hold and start again."
        )
    return cursor


def start(since: Timestamp | None, kind: FeedType | None) -> Cursor:
    return Cursor(since or EPOCH, _AFTER_EVERY_ID, kind, 0, "")


async def page(
    db: Reader, state: FeedState, cursor: Cursor, limit: int, now: Timestamp, *, trusted: bool
) -> FeedPage:
    types = [cursor.type] if cursor.type else list(get_args(FeedType))
    rows, beyond = await store.changed_after(
        db,
        (cursor.at, cursor.after_id),
        state.at,
        types,
        limit,
        with_removals=cursor.at > EPOCH,
    )
    at, after_id, complete = state.at, _AFTER_EVERY_ID, state.at
    if beyond:
        at, after_id, complete = rows[-1].changed_at, rows[-1].id, rows[-1].changed_at
        if beyond.changed_at == at:  # the page ends within one entry of the log
            complete -= timedelta(milliseconds=1)
    iocs = [_present(row, now, trusted) for row in rows if _is_served(row)]
    removed = [_removal(row) for row in rows if not _is_served(row)]
    following = Cursor(at, after_id, cursor.type, 0, state.id)
    return FeedPage(complete, len(iocs), iocs, removed, str(following), bool(beyond))


def _is_served(row: ChangedRecord) -> bool:
    return row.status == "active" and row.in_feed


def _present(row: ChangedRecord, now: Timestamp, trusted: bool) -> FeedIoc:
    return FeedIoc(
        value=row.value,
        type=cast(FeedType, row.type),
        reputation=row.reputation_at(now),
        listed=row.listed,
        pieces=row.pieces,
        category=row.category,
        sightings=row.sightings,
        first_seen=row.first_seen,
        last_seen=row.last_seen,
        metadata=views.metadata(row, trusted),
        tlp=TLPS[row.tlp],
    )


def _removal(row: ChangedRecord) -> Removal:
    reason: Literal["expired", "whitelisted", "retracted"] = "expired"
    if row.protection:
        reason = "whitelisted"
    elif not row.in_feed:
        reason = "retracted"
    return Removal(row.value, cast(FeedType, row.type), reason)

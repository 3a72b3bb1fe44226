"""The feed that gives a SIEM each event exactly once, in order of receipt."""

import re

from vedette_fleet.records.threats import store as threats
from vedette_fleet.records.threats.store import FeedCursor
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Gone, Invalid
from vedette_schema.fleet import (
    ThreatEvent,
    ThreatFeed,
)
from vedette_schema.wire import narrow

_CURSOR = re.compile(r"([0-9]{1,18})\.(evt_[0-9a-f]{23}|)\.([0-9a-f]{3}|)")
_START = FeedCursor(0, "", "")


async def feed(
    tx: Transaction, org_id: str | None, marked_org: str | None, cursor: str | None, limit: int
) -> ThreatFeed:
    last = _START
    if cursor == "now":
        last = await threats.feed_end(tx, org_id) or _START
    elif cursor:
        last = await _place(tx, cursor)
    given, beyond = await threats.received_after(tx, org_id, marked_org, last, limit)
    if given:
        last = FeedCursor(given[-1].number, given[-1].id[:-3], given[-1].id[-3:])
    events = [narrow(row, ThreatEvent) for row in given]
    return ThreatFeed(events, f"{last.number}.{last.batch}.{last.index}", beyond is not None)


async def _place(db: Queries, cursor: str) -> FeedCursor:
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise Invalid("cursor: is not a nextCursor of this feed")
    place = FeedCursor(int(parts[1]), parts[2], parts[3])
    if not await threats.is_known(db, place):
        raise Gone("cursor: is from before a restore. Start again without one.")
    return place

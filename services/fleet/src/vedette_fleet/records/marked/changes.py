"""Stores changes to marked entries, and announces them only within their organisation."""

from collections import defaultdict
from collections.abc import Sequence

from vedette_fleet.records.marked import store
from vedette_fleet.records.versions.announcements import announce_marked
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import Event, IndicatorChange, MarkedChanged
from vedette_schema.markings import FEED_CEILING


def changes_by_org(events: Sequence[Event]) -> dict[str, list[IndicatorChange]]:
    found: defaultdict[str, list[IndicatorChange]] = defaultdict(list)
    for event in events:
        if isinstance(event, MarkedChanged) and event.ceiling == FEED_CEILING:
            found[event.org_id] += event.changes
    return found


async def save(tx: Transaction, org_id: str, changes: list[IndicatorChange]) -> None:
    relistings = [each for each in changes if each.relisted]
    at = tx.now
    # URLs are in no agent's lists, and are kept only to match events against.
    if served := [each for each in relistings if each.type in ("ip", "domain", "hash")]:
        at = await announce_marked(tx, org_id, recut=any(each.recut for each in served))
    if relistings:
        await store.save(tx, org_id, list({each.id: each for each in relistings}.values()), at)

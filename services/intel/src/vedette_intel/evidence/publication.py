"""The last step of every write: stores records, counts them, outdates caches and logs events."""

from vedette_domain.event_chunks import chunks
from vedette_intel.indicators.records import store
from vedette_intel.indicators.revisions import any_score, listed_entries
from vedette_intel.model.change import Change
from vedette_intel.statistics import rollups
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import IndicatorChange, IndicatorsChanged


def publish(tx: Transaction, changes: list[Change]) -> None:
    for change in changes:
        change.after.updated_at = tx.now
    if updated := [change.after for change in changes if change.before]:
        store.update(tx, updated)
    rollups.count(tx, changes)
    for kind in {each.after.type for each in changes}:
        tx.touch(any_score(kind))
    for kind in {c.after.type for c in changes if c.after.listed or (c.before and c.before.listed)}:
        tx.touch(listed_entries(kind))
    for chunk in chunks(log_entries(changes)):
        tx.emit(IndicatorsChanged(chunk))


def log_entries(changes: list[Change]) -> list[IndicatorChange]:
    return [_entry(c) for c in changes if c.after.in_feed or (c.before and c.before.in_feed)]


def _entry(change: Change) -> IndicatorChange:
    before, after = change.before, change.after
    was = (True, before.pieces) if before and before.listed else (False, None)
    now = (True, after.pieces) if after.listed else (False, None)
    return IndicatorChange(
        after.id,
        after.type,
        after.value,
        listed=after.listed,
        relisted=was != now,
        recut=was[1] != now[1],
        pieces=now[1],
        historic=change.historic,
    )

"""The last step of every write: stores records, counts them, outdates caches and logs events."""

from vedette_domain.event_chunks import chunks
from vedette_intel.indicators.records import store
from vedette_intel.indicators.revisions import any_score, listed_entries, members
from vedette_intel.model.change import Change
from vedette_intel.model.record import Record
from vedette_intel.statistics import rollups
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import IndicatorChange, IndicatorsChanged
from vedette_schema.intel import Category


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
    for kind, category in {(c.after.type, each) for c in changes for each in _lists_changed(c)}:
        tx.touch(members(kind, category))
    for chunk in chunks(log_entries(changes)):
        tx.emit(IndicatorsChanged(chunk))


def _lists_changed(change: Change) -> set[Category | None]:
    """The categories whose lists gain or lose a line. None stands for the whole list."""
    before, after = change.before, change.after
    was, now = _lists_holding(before), _lists_holding(after)
    return was | now if before and before.pieces != after.pieces else was ^ now


def _lists_holding(record: Record | None) -> set[Category | None]:
    return {None, *record.categories} if record and record.listed else set()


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

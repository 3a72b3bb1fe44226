"""How every change to an indicator ends: stored, counted, and told to the caches and the log."""

from vedette_intel.blocklists.revisions import any_score, listed_entries
from vedette_intel.reports import store
from vedette_intel.reports.merging import Change
from vedette_intel.statistics import tally
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.log.chunks import chunks
from vedette_schema.events import IndicatorChange, IndicatorsChanged


def publish(tx: Transaction, changes: list[Change]) -> None:
    """Call it once in a transaction, so that the rollups' rows are locked in one order."""
    for change in changes:
        change.after.updated_at = tx.now
    if updated := [change.after for change in changes if change.before]:
        store.update(tx, updated)
    tally.count(tx, changes)
    logged = []
    for change in changes:
        before, after = change.before, change.after
        tx.touch(any_score(after.type))
        if after.listed or (before and before.listed):
            tx.touch(listed_entries(after.type))
        if after.in_feed or (before and before.in_feed):
            logged.append(_entry(change))
    for chunk in chunks(logged):
        tx.emit(IndicatorsChanged(chunk))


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
    )

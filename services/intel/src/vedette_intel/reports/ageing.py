"""What time alone does to indicators."""

from datetime import timedelta

from vedette_intel.blocklists.revisions import any_score
from vedette_intel.reports import store
from vedette_intel.reports.merging import Change
from vedette_intel.reports.publishing import publish
from vedette_intel.statistics import tally
from vedette_runtime.db.transaction import Transaction

_AT_ONCE = 500


async def sweep(tx: Transaction) -> bool:
    """Log delistings and expiries. Scores themselves fade without being rewritten."""
    changes = [Change.to(record) for record in await store.lock_due(tx, _AT_ONCE)]
    for change in changes:
        change.after.settle(tx.now)
    publish(tx, changes)
    return len(changes) == _AT_ONCE


async def forget_hearsay(tx: Transaction, idle: timedelta) -> bool:
    """Delete what only the community reported, and nobody has since. The charts keep it."""
    deleted = await store.delete_hearsay(tx, tx.now - idle, _AT_ONCE)
    for record in deleted:
        tally.forget(tx, record)
        tx.touch(any_score(record.type))
    return len(deleted) == _AT_ONCE

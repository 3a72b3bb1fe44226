"""What time alone does to indicators."""

from datetime import timedelta

from vedette_intel.blocklists.revisions import any_score
from vedette_intel.claims import drafts
from vedette_intel.claims.revising import Reviser
from vedette_intel.claims.store import lock as lock_claims
from vedette_intel.marked import keeping
from vedette_intel.marked import store as marked
from vedette_intel.reports import store
from vedette_intel.reports.merging import Change
from vedette_intel.reports.publishing import publish
from vedette_intel.statistics import tally
from vedette_runtime.db.transaction import Transaction

_AT_ONCE = 500


async def sweep(tx: Transaction, claims: Reviser) -> bool:
    """Log delistings and expiries. Scores themselves fade without being rewritten."""
    due = await store.lock_due(tx, _AT_ONCE)
    ended = {each.id for each in due if each.ends_at and each.ends_at <= tx.now}
    await claims.close(tx, list((await drafts.open_all(tx, list(ended))).values()))
    changes = [Change.to(record) for record in due if record.id not in ended]
    for change in changes:
        change.after.settle(tx.now)
    publish(tx, changes)
    return len(due) == _AT_ONCE


async def sweep_marked(tx: Transaction, claims: Reviser) -> bool:
    if due := await marked.due(tx, _AT_ONCE):
        await lock_claims(tx)
        await keeping.revise(tx, claims.assembler, due, lambda _, held: held)
    return bool(due)


async def forget_hearsay(tx: Transaction, idle: timedelta) -> bool:
    """Delete what only the community reported, and nobody has since. The charts keep it."""
    deleted = await store.delete_hearsay(tx, tx.now - idle, _AT_ONCE)
    for record in deleted:
        tally.forget(tx, record)
        tx.touch(any_score(record.type))
    return len(deleted) == _AT_ONCE

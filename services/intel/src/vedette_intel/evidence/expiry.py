"""Periodic jobs that delist, expire and delete indicators as their evidence ages."""

from datetime import timedelta

from vedette_intel.evidence import drafts, marked_records
from vedette_intel.evidence.claim_writer import ClaimWriter
from vedette_intel.evidence.publication import publish
from vedette_intel.indicators.claims.store import lock as lock_claims
from vedette_intel.indicators.marked import store as marked
from vedette_intel.indicators.records import store
from vedette_intel.indicators.revisions import any_score
from vedette_intel.model.change import Change
from vedette_intel.statistics import rollups
from vedette_runtime.db.transaction import Transaction

_AT_ONCE = 500


async def expire(tx: Transaction, claims: ClaimWriter) -> bool:
    """Publish the delistings and expiries that are due. Scores fade without any write."""
    due = await store.lock_due(tx, _AT_ONCE)
    ended = {each.id for each in due if each.ends_at and each.ends_at <= tx.now}
    await claims.close(tx, list((await drafts.open_all(tx, list(ended))).values()))
    changes = [Change.to(record) for record in due if record.id not in ended]
    for change in changes:
        change.after.settle(tx.now)
    publish(tx, changes)
    return len(due) == _AT_ONCE


async def expire_marked(tx: Transaction, claims: ClaimWriter) -> bool:
    if due := await marked.due(tx, _AT_ONCE):
        await lock_claims(tx)
        await marked_records.revise(tx, claims.builder, due, lambda _, held: held)
    return bool(due)


async def delete_idle_community(tx: Transaction, idle: timedelta) -> bool:
    """Delete idle indicators that only the community reported. The charts still count them."""
    deleted = await store.delete_idle_community(tx, tx.now - idle, _AT_ONCE)
    for record in deleted:
        rollups.forget(tx, record)
        tx.touch(any_score(record.type))
    return len(deleted) == _AT_ONCE

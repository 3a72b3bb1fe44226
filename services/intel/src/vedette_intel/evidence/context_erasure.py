"""Deletes an erased organisation's tags, notes and imported context, a batch at a time."""

from vedette_intel.indicators.claims import store as claims
from vedette_intel.indicators.context import store
from vedette_intel.indicators.records import store as records
from vedette_runtime.db.transaction import Transaction

_AT_ONCE = 1000


async def erase_some(tx: Transaction) -> bool:
    if (erasure := await store.next_erasure(tx)) is None:
        return False
    if await store.delete_some_annotations(tx, erasure.org_id, _AT_ONCE):
        return True
    if ids := await store.described_after(tx, erasure, _AT_ONCE):
        # Without both locks, a writer that has already read these claims would put them back.
        await claims.lock(tx)
        await records.lock(tx, ids)
        await store.erase_context(tx, erasure.org_id, ids)
    else:
        await store.end_erasure(tx, erasure.org_id)
    return True

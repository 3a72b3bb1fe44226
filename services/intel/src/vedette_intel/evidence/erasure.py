"""Deletes all that one import or subscription has said."""

from collections.abc import AsyncIterator

from vedette_intel.campaigns.correlation import named
from vedette_intel.evidence.claim_writer import ClaimWriter, Revision
from vedette_intel.indicators.claims import store
from vedette_intel.model.claim import Claim
from vedette_runtime.db.pool import Database

_AT_ONCE = 500


async def erase(
    db: Database, claim_writer: ClaimWriter, origin: str, *, marked_too: bool = True
) -> AsyncIterator[tuple[list[str], Revision]]:
    """Delete an origin's claims in batches, yielding the ids and changes of each as it commits."""

    def fate(claim: Claim) -> Claim | None:
        return None if claim.origin == origin and (marked_too or not claim.tlp) else claim

    after = ""
    while True:
        async with db.transaction() as tx:
            await store.lock(tx)
            ids = await store.indicators_after(tx, origin, after, _AT_ONCE, marked_too)
            # Withdrawals go last. Deleting one sooner would briefly relist a claim of this same
            # origin that it supersedes.
            objects = (
                None if ids else await store.delete_withdrawals(tx, origin, _AT_ONCE, marked_too)
            )
            if not ids and not objects:
                await named.forget(tx, origin)
                return
            revision = await claim_writer.change(tx, ids, fate, objects)
        after = ids[-1] if ids else after
        yield ids, revision

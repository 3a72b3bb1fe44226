"""Undoes an import, or predicts what that would delist."""

from collections import defaultdict

from vedette_intel.evidence import drafts, erasure
from vedette_intel.evidence.claim_writer import ClaimWriter
from vedette_intel.indicators import store as indicators
from vedette_intel.indicators.claims import store as claims
from vedette_intel.indicators.marked.visibility import FEEDS, View
from vedette_intel.intake.imports import store
from vedette_intel.model.claim import Claim
from vedette_runtime.db.pool import Database
from vedette_schema.intel import ImportDetail, Undone
from vedette_schema.wire import narrow

_AT_ONCE = 500
_SAMPLE = 100


async def undo(
    db: Database, claim_writer: ClaimWriter, doomed: store.Known, ceiling: int
) -> Undone:
    """The import stays listed until all of it is gone, so that it can be undone again."""
    result = Undone(0, 0, 0)
    while True:
        async for ids, revision in erasure.erase(
            db, claim_writer, doomed.id, marked_too=doomed.whole
        ):
            result.indicators += len(ids)
            for changes in revision.seen(doomed.org_id, min(ceiling, FEEDS)).values():
                was = any(each.before and each.before.listed for each in changes)
                now = any(each.after.listed for each in changes)
                result.delisted += was and not now
                result.relisted += now and not was
        async with db.transaction() as tx:
            if await store.delete_if_empty(tx, doomed):
                return result


async def foresee(
    db: Database, claim_writer: ClaimWriter, doomed: store.Known, ceiling: int
) -> ImportDetail:
    """What an undo would delist. It ignores older versions that the undo may bring back."""
    detail, after = narrow(doomed, ImportDetail, would_delist=0, would_delist_sample=[]), ""
    builder, seen = claim_writer.builder, min(ceiling, FEEDS)
    while ids := await claims.indicators_after(db, doomed.id, after, _AT_ONCE, doomed.whole):
        async with db.transaction() as tx:
            opened = await drafts.open_all(tx, ids)
        others: defaultdict[str, list[Claim]] = defaultdict(list)
        for claim in await claims.on(db, ids, marked=True):
            goes = doomed.whole and claim.origin == doomed.id
            if claim.org_id == doomed.org_id and claim.tlp <= seen and not goes:
                others[claim.indicator_id].append(claim)
        now, view = db.clock.now(), View(db, doomed.org_id, seen)
        for record in (each for each in await indicators.records_of(view, ids) if each.listed):
            own = builder.unfinished(record.indicator, others[record.id], now)
            stays = builder.finished(own, record, now).listed
            if draft := opened.get(record.id):
                draft.claims = [each for each in draft.claims if each.origin != doomed.id]
                stays |= builder.change(draft, now).after.listed
            if not stays:
                detail.would_delist += 1
                if detail.would_delist <= _SAMPLE:
                    detail.would_delist_sample.append(record.value)
        after = ids[-1]
    detail.would_delist_sample.sort()
    return detail

"""Deletes evidence and scores again from what is left."""

from collections import defaultdict
from collections.abc import Callable

from vedette_intel.correlation import found, named
from vedette_intel.indicators.record import Evidence
from vedette_intel.reports import store as records
from vedette_intel.reports.merging import Change, rescore
from vedette_intel.reports.publishing import publish
from vedette_intel.retractions import store
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import EvidenceWithdrawn, WithdrawalRequested
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Retracted
from vedette_schema.wire import narrow

_AT_ONCE = 500
_MAX_SOURCES = 10


async def retract(
    db: Database,
    target: store.Target,
    *,
    spare: Callable[[str], bool] = lambda _: False,
    audit: Callable[[Transaction], None] = lambda _: None,
) -> Retracted:
    """It commits in pieces, since one reporter may stand behind a million indicators."""
    result, after = Retracted(0, 0, 0, []), ""
    while True:
        async with db.transaction() as tx:
            if not after:
                audit(tx)
            if not (ids := await store.indicators_after(tx, target, after, _AT_ONCE)):
                return result
            if doomed := [each for each in ids if not spare(each)]:
                await take_back(tx, target, doomed, result)
        after = ids[-1]


async def withdraw(tx: Transaction, request: WithdrawalRequested) -> None:
    """Delete what an organisation's agents said of an address, and tell fleet what is left."""
    ids, result = [indicator_id(request.value)], Retracted(0, 0, 0, [])
    target = store.Target(ids[0], None, request.org_id, agents_only=True)
    if await store.indicators_after(tx, target, "", 1):
        await take_back(tx, target, ids, result)
    left = {each.source for each in await store.remaining(tx, ids) if each.trust != "community"}
    sources = sorted(left)[:_MAX_SOURCES]
    tx.emit(narrow(request, EvidenceWithdrawn, evidence=result.evidence, sources=sources))


async def take_back(
    tx: Transaction, target: store.Target, ids: list[str], result: Retracted
) -> None:
    changes = [Change.to(record) for record in await records.lock(tx, ids)]
    deleted = await store.delete(tx, target, ids)
    left: defaultdict[str, list[Evidence]] = defaultdict(list)
    for evidence in (remaining := await store.remaining(tx, ids)):
        left[evidence.indicator_id].append(evidence)
    for change in changes:
        was_listed = change.after.listed
        rescore(change.after, left[change.after.id], tx.now)
        result.delisted += was_listed and not change.after.listed
    if pairs := [
        (each.indicator_id, each.reporter) for each in deleted if each.trust != "community"
    ]:
        await named.retract(tx, deleted, remaining)
        await found.retract(tx, pairs, [c.after.id for c in changes if not c.after.corroborated])
    publish(tx, changes)
    result.evidence += len(deleted)
    result.indicators += len(changes)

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
from vedette_schema.intel import Retracted

_AT_ONCE = 500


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

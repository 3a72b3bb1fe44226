"""Takes evidence back, and scores again from what is left."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable
from copy import copy

from msgspec.structs import replace

from vedette_intel.campaigns.correlation import found, named
from vedette_intel.evidence import drafts
from vedette_intel.evidence.claim_writer import ClaimWriter
from vedette_intel.evidence.drafts import Draft
from vedette_intel.evidence.retractions import store
from vedette_intel.indicators.claims import store as claims
from vedette_intel.indicators.records import store as records
from vedette_intel.model import metadata
from vedette_intel.model.change import Change, rescore
from vedette_intel.model.claim import Claim
from vedette_intel.model.record import Evidence
from vedette_intel.statistics import rollups
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import EvidenceWithdrawn, WithdrawalRequested
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Retracted
from vedette_schema.markings import RED
from vedette_schema.wire import narrow

# Takes an indicator's id, a TLP rank and a claim's object.
Spare = Callable[[str, int, str], bool]
_AT_ONCE = 500
# Finding a page reads the rest of any table that has none of the target's rows, so pages are long.
_IDS_IN_MEMORY = 20_000
_MAX_SOURCES = 10


async def retract(
    db: Database,
    claim_writer: ClaimWriter,
    target: store.Target,
    *,
    spare: Spare = lambda *_: False,
    audit: Callable[[Transaction], None] = lambda _: None,
    revision: str | None = None,
) -> Retracted:
    """Retract the target's evidence, in batches, since a reporter may have a million indicators.

    Evidence is kept if `spare` says so. Each batch touches `revision`, so that caches also learn of
    a retraction that is cut short.
    """
    result, batches, is_first = Retracted(0, 0, 0, []), _batches(db, target, spare), True
    while (ids := await anext(batches, None)) or is_first:
        async with db.transaction() as tx:
            if is_first:
                audit(tx)
                if target.purge:
                    await store.delete_false_positives(tx, target)
            if ids:
                await _retract_some(tx, claim_writer, target, ids, spare, result)
                if revision:
                    tx.touch(revision)
        is_first = False
    return result


async def _batches(db: Database, target: store.Target, spare: Spare) -> AsyncIterator[list[str]]:
    """The indicators that may have evidence to lose. A feed's file usually spares nearly all."""
    after = ""
    while page := await store.indicators_after(db, target, after, _IDS_IN_MEMORY):
        for start in range(0, len(page), _AT_ONCE):
            some = page[start : start + _AT_ONCE]
            doomed = {each for each in some if not spare(each, 0, "")}
            if spared := [each for each in some if each not in doomed]:
                claimed = await store.marked_or_versioned(db, target, spared)
                doomed.update(each.indicator_id for each in claimed if not spare(*each))
            if doomed:
                yield sorted(doomed)
        after = page[-1]


async def _retract_some(
    tx: Transaction,
    claim_writer: ClaimWriter,
    target: store.Target,
    ids: list[str],
    spare: Spare,
    result: Retracted,
) -> None:
    def is_doomed(claim: Claim) -> bool:
        return target.matches(claim) and not spare(claim.indicator_id, claim.tlp, claim.object)

    def fate(claim: Claim) -> Claim | None:
        if not is_doomed(claim):
            return claim
        return None if target.purge else replace(claim, retracted=True)

    await claims.lock(tx)
    direct = [each for each in ids if not spare(each, 0, "")]
    held = await claims.on(tx, ids, marked=True) + await claims.on(tx, ids, marked=False)
    doomed = [each for each in held if is_doomed(each)]
    claimed = {each.indicator_id for each in doomed}
    # Lock every indicator in one statement, including those with other versions of these claims, so
    # that two writers cannot deadlock.
    rivals = await claims.of_objects(tx, {each.object for each in doomed})
    await records.lock(tx, [*direct, *claimed, *(each.indicator_id for each in rivals)])
    deleted, changes = await take_back(tx, claim_writer, target, direct)
    seen = {each.after.id: [each] for each in changes}
    if claimed:
        await tx.flush()
        revision = await claim_writer.change(tx, list(claimed), fate)
        for each, later in revision.seen(target.insider or doomed[0].org_id, RED).items():
            seen.setdefault(each, []).extend(later)
    result.evidence += len(deleted) + len(doomed)
    result.indicators += len(claimed | {each.indicator_id for each in deleted})
    result.delisted += sum(any(each.delists for each in some) for some in seen.values())


async def withdraw(
    tx: Transaction, claim_writer: ClaimWriter, request: WithdrawalRequested
) -> None:
    """Delete what an organisation's agents said of an address, and tell fleet what is left."""
    ids = [indicator_id(request.value)]
    target = store.Target(ids[0], None, request.org_id, agents_only=True)
    deleted, _ = await take_back(tx, claim_writer, target, ids)
    left = await records.evidence_on(tx, ids)
    left += [each.evidence for each in await claims.on(tx, ids, marked=False) if each.counts]
    sources = sorted({each.source for each in left if each.trust != "community"})[:_MAX_SOURCES]
    tx.emit(narrow(request, EvidenceWithdrawn, evidence=len(deleted), sources=sources))


async def take_back(
    tx: Transaction, claim_writer: ClaimWriter, target: store.Target, ids: list[str]
) -> tuple[list[Evidence], list[Change]]:
    """Delete direct evidence and score again. Return what was deleted, and the changes."""
    opened = await drafts.open_all(tx, ids)
    deleted = await store.delete(tx, target, ids)
    weakened = {each.indicator_id for each in deleted}
    left: defaultdict[str, list[Evidence]] = defaultdict(list)
    for evidence in await records.evidence_on(tx, list(weakened)):
        left[evidence.indicator_id].append(evidence)
    for draft in (opened[each] for each in weakened):
        draft.direct = {each.reporter: each for each in left[draft.stored.id]}
        if draft.base:
            draft.base = copy(draft.base)
            rescore(draft.base, left[draft.stored.id], tx.now)
    touched = weakened | (await _unsight(tx, target, opened) if target.purge else set())
    changes = await claim_writer.close(tx, [opened[each] for each in touched], force=True)
    if pairs := [(e.indicator_id, e.reporter) for e in deleted if e.trust != "community"]:
        upheld = [claim.evidence for e in weakened for claim in opened[e].claims if claim.counts]
        await named.retract(tx, deleted, upheld + [e for some in left.values() for e in some])
        await found.retract(tx, pairs, [c.after.id for c in changes if not c.after.corroborated])
    return deleted, changes


async def _unsight(tx: Transaction, target: store.Target, opened: dict[str, Draft]) -> set[str]:
    """Delete the sightings, and forget what nobody else has reported."""
    sightings = await store.delete_sightings(tx, target, list(opened))
    rollups.unsight(tx, [(row, opened[row.indicator_id].stored) for row in sightings])
    counts = Counter(row.indicator_id for row in sightings)
    named_by = {f"{row.indicator_id} {row.source}" for row in sightings}
    gone = named_by - await store.sources_left(tx, list(counts))
    for each, number in counts.items():
        if base := opened[each].base:
            sources = [source for source in base.sources if f"{each} {source}" not in gone]
            leader = base.sources[0]
            base = replace(base, sightings=max(base.sightings - number, 0), sources=sources)
            vouching = {e.source for e in opened[each].direct.values() if e.trust != "community"}
            if leader not in sources and (heirs := [s for s in sources if s in vouching]):
                base.lead_with(heirs[0])
            opened[each].base = base if sources else None
    for left in await store.sightings_left(tx, list(counts)):
        # Dates and techniques can be rebuilt only if every remaining report still has its sighting.
        if (base := opened[left.indicator_id].base) and base.sightings == left.described:
            base.first_seen, base.last_seen = left.first, left.last
            kept = [each for each in metadata.techniques(base.metadata) if each in left.techniques]
            rest = {key: value for key, value in base.metadata.items() if key != "mitreIds"}
            base.metadata = rest | ({"mitreIds": kept} if kept else {})
    store.delete_relations(tx, [each for each in counts if opened[each].base is None])
    return set(counts)

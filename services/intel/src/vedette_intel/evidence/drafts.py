"""Stored indicators, taken apart into their bases and claims, and put together again."""

from collections import defaultdict

import msgspec

from vedette_intel.indicators.claims import store
from vedette_intel.indicators.records import store as records
from vedette_intel.model.claim import Claim
from vedette_intel.model.record import Evidence, Record
from vedette_runtime.db.transaction import Transaction


class Draft(msgspec.Struct, gc=False):
    """Replace `base`, `claims` or items of `direct`, and leave what they held as it is."""

    stored: Record
    base: Record | None
    claims: list[Claim]
    direct: dict[str, Evidence]  # by reporter; at least that of the claims' reporters
    held_base: Record | None
    held_claims: list[Claim]


async def open_all(
    tx: Transaction, ids: list[str], reporters: set[tuple[str, str]] | None = None
) -> dict[str, Draft]:
    """Lock the indicators. `reporters` are further pairs whose direct evidence is wanted."""
    stored = await records.lock(tx, ids) if ids else []
    claims: defaultdict[str, list[Claim]] = defaultdict(list)
    bases, pairs = {}, set(reporters or ())
    if claimed := [each.id for each in stored if each.claimed]:
        bases = await store.bases(tx, claimed)
        for claim in await store.on(tx, claimed, marked=False):
            claims[claim.indicator_id].append(claim)
            if claim.indicator_id in bases:
                pairs.add((claim.indicator_id, claim.reporter))
    drafts = {}
    for each in stored:
        held = bases.get(each.id)
        base = each if each.is_known and not each.claimed else held
        drafts[each.id] = Draft(each, base, claims[each.id], {}, held, claims[each.id])
    if pairs := {pair for pair in pairs if pair[0] in drafts and drafts[pair[0]].base}:
        for evidence in await records.evidence_of(tx, pairs):
            drafts[evidence.indicator_id].direct[evidence.reporter] = evidence
    return drafts


def save(tx: Transaction, drafts: list[Draft]) -> None:
    """Store the parts. The records themselves are for `publish`."""
    held = [claim for each in drafts for claim in each.held_claims]
    store.replace(tx, held, [claim for each in drafts for claim in each.claims])
    wanted = ((each, each.base if each.claims else None) for each in drafts)
    store.save_bases(tx, {each.stored.id: base for each, base in wanted if base != each.held_base})

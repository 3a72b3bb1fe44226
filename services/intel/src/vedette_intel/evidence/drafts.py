"""Loads locked indicators with their evidence for editing, and saves the edits."""

from collections import defaultdict

import msgspec

from vedette_intel.indicators.claims import store
from vedette_intel.indicators.records import store as records
from vedette_intel.model.claim import Claim
from vedette_intel.model.record import Evidence, Record
from vedette_runtime.db.transaction import Transaction


class Draft(msgspec.Struct, gc=False):
    """An indicator being edited. `base` is the record that its direct reports alone would give.

    Assign new objects to `base`, `claims` or the items of `direct`, and never mutate the old ones:
    `save` finds what changed by comparing with `held_base` and `held_claims`.
    """

    stored: Record
    base: Record | None
    claims: list[Claim]
    direct: dict[str, Evidence]  # by reporter; at least that of the claims' reporters
    held_base: Record | None
    held_claims: list[Claim]


async def open_all(
    tx: Transaction, ids: list[str], reporters: set[tuple[str, str]] | None = None
) -> dict[str, Draft]:
    """Lock and load the indicators.

    `reporters` are extra pairs of indicator and reporter whose direct evidence to load.
    """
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
    """Store the changed claims and bases. `publish` stores the records themselves."""
    held = [claim for each in drafts for claim in each.held_claims]
    store.replace(tx, held, [claim for each in drafts for claim in each.claims])
    wanted = ((each, each.base if each.claims else None) for each in drafts)
    store.save_bases(tx, {each.stored.id: base for each, base in wanted if base != each.held_base})

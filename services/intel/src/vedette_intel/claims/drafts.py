"""Stored indicators, taken apart into their bases and claims, and put together again."""

from collections import defaultdict
from copy import copy

import msgspec
from msgspec.structs import replace

from vedette_intel.claims import store
from vedette_intel.claims.claim import Claim, sighted
from vedette_intel.claims.deriving import derive
from vedette_intel.indicators.record import Evidence, Record
from vedette_intel.protection.rules import Protection
from vedette_intel.reference.places import Places
from vedette_intel.reports import store as records
from vedette_intel.reports.merging import Change
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import Indicator
from vedette_schema.wire import Timestamp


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


class Assembler:
    def __init__(self, places: Places, metadata_limit: int) -> None:
        self.places = places
        self.metadata_limit = metadata_limit

    def change(self, draft: Draft, now: Timestamp, protection: Protection | None = None) -> Change:
        stored = draft.stored
        if draft.claims or not draft.base:
            parts = draft.base, draft.direct, draft.claims
            record = derive(stored.indicator, *parts, now, self.metadata_limit)
        else:
            record = copy(draft.base)
        if stored.pinned and not record.corroborated and (stored.claimed or record.claimed):
            record.categories, record.metadata = {}, {}  # it is in the feeds, on the pin's word
        change = Change(stored, self.finished(record, protection or stored, now))
        if draft.claims != draft.held_claims:
            change.claims_sighted, change.claims_unsighted = (
                sighted(draft.claims),
                sighted(draft.held_claims),
            )
        return change

    def unfinished(self, indicator: Indicator, claims: list[Claim], now: Timestamp) -> Record:
        return derive(indicator, None, {}, claims, now, self.metadata_limit)

    def copied(
        self, model: Record, own_id: str, value: Indicator, protection: Protection, now: Timestamp
    ) -> Record:
        """The finished record of a value with the same evidence as `model`, which is settled."""
        net = value.value if value.is_range else None
        record = replace(model, id=own_id, value=value.value, net=net, updated_at=now)
        protection.judge(record)
        self.places.locate(record)
        if record.protection or record.pinned:
            record.settle(now)
        return record

    def finished(self, record: Record, judge: Protection | Record, now: Timestamp) -> Record:
        """Located, settled, and judged anew or as an earlier record of it was."""
        if isinstance(judge, Record):
            record.protection, record.pinned = judge.protection, judge.pinned
            record.pieces = judge.pieces
        else:
            judge.judge(record)
        if record.pinned and not record.is_known:
            record.sources = ["pin"]
        if record.is_known:
            self.places.locate(record)
        record.updated_at = now
        record.settle(now)
        return record

"""Renews the claims that a file repeats, with the result that `ClaimWriter.add` would have.

Most values of a list rest on that list's claim alone, and are stored alike. So one of each group is
read, and stands for the others.
"""

from collections import Counter, defaultdict

import msgspec
from msgspec.structs import replace

from vedette_intel.evidence import drafts
from vedette_intel.evidence.new_indicators import NewIndicators
from vedette_intel.evidence.publication import publish
from vedette_intel.evidence.record_builder import RecordBuilder
from vedette_intel.intake.imports.renewals import store
from vedette_intel.model import metadata
from vedette_intel.model.change import Change
from vedette_intel.model.claim import Claim, Stated, united
from vedette_intel.model.protection import Protection
from vedette_runtime.concurrency.yielding import in_chunks
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import Timestamp

# For comparing: Python takes 1 for True, and PostgreSQL does not keep the order of keys.
_as_json = msgspec.json.Encoder(order="sorted").encode


async def renew(
    tx: Transaction, builder: RecordBuilder, protection: Protection, stated: list[Stated]
) -> list[Stated]:
    """Return the claims that were not renewed.

    Add those in another transaction: this one holds row locks, and taking more could deadlock.
    """
    if not (plain := _plain_ones(stated)):
        return stated
    groups = await store.lock_groups(tx, stated[0][1].origin, list(plain))
    opened = await drafts.open_all(tx, [group.ids[0] for group in groups])
    members = [
        (opened[group.ids[0]], *own)
        for group in groups
        for own in zip(group.ids, group.metadata, group.countries, strict=True)
    ]
    afresh, done = NewIndicators(builder, protection, tx.now), set()
    merger = _Merger(builder.metadata_limit)
    dated: defaultdict[tuple[Timestamp, float | None], list[str]] = defaultdict(list)
    async for some in in_chunks(members):
        changes = []
        for model, own_id, described, country in some:
            (indicator, said), (held,) = plain[own_id], model.claims
            if not (claim := merger.renewed(held, said, indicator.type)):
                continue
            after = afresh.from_claims(indicator, [claim]).after
            if metadata.country(after.metadata) != country:
                continue
            done.add(own_id)
            own = {"id": own_id, "value": after.value, "net": after.net, "metadata": described}
            before = replace(model.stored, **own, updated_at=after.updated_at)
            if is_later := (claim.at, claim.level) != (held.at, held.level):
                dated[claim.at, claim.level].append(own_id)
            if is_later or before != after:
                changes.append(Change(before, after))
        publish(tx, changes)
    for (at, level), ids in dated.items():
        store.renew(tx, ids, at, level)
    return [each for each in stated if each[1].indicator_id not in done]


def _plain_ones(stated: list[Stated]) -> dict[str, Stated]:
    """By indicator: the clear claims that count, have no versions, and are not repeated here."""
    times = Counter(claim.indicator_id for _, claim in stated)
    return {
        claim.indicator_id: (indicator, claim)
        for indicator, claim in stated
        if times[claim.indicator_id] == 1 and claim.counts and not (claim.tlp or claim.object)
    }


class _Merger:
    """Merges a claim into the stored one. It reuses its last result for a pair that is alike."""

    def __init__(self, metadata_limit: int) -> None:
        self._limit = metadata_limit
        self._pair: tuple[Claim, Claim] | None = None
        self._merged: Claim | None = None

    def renewed(self, held: Claim, said: Claim, kind: IndicatorType) -> Claim | None:
        """None if `said` changes more than the date and weight of `held`."""
        if _as_json(said.metadata) != _as_json(held.metadata):
            return None
        pair = held, replace(said, indicator_id=held.indicator_id, country=held.country)
        if pair != self._pair:
            merged = united(*pair, kind, self._limit)
            is_renewal = replace(merged, at=held.at, level=held.level) == held
            self._pair, self._merged = pair, merged if is_renewal else None
        return self._merged and replace(self._merged, indicator_id=said.indicator_id, country=None)

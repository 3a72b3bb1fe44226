"""Adding, changing and deleting claims, with all that follows from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from vedette_intel.campaigns.correlation import named
from vedette_intel.evidence import drafts, marked_records, url_hosts
from vedette_intel.evidence.drafts import Draft
from vedette_intel.evidence.new_indicators import NewIndicators
from vedette_intel.evidence.publication import publish
from vedette_intel.evidence.record_builder import RecordBuilder
from vedette_intel.indicators import store as indicators
from vedette_intel.indicators.claims import store
from vedette_intel.indicators.protection.cache import ProtectionCache
from vedette_intel.indicators.records import store as records
from vedette_intel.model import metadata
from vedette_intel.model.change import Change, arrived_too_old
from vedette_intel.model.claim import Claim, Key, Stated, Version, Versions, united
from vedette_intel.model.protection import Protection
from vedette_runtime.concurrency.yielding import in_chunks
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import Indicator
from vedette_schema.wire import Timestamp

# Takes an indicator's id and its claims, and returns the claims that it should have.
Edit = Callable[[str, list[Claim]], list[Claim]]


class Revision(msgspec.Struct):
    """What a write of claims changed, in the shared records and in the marked ones."""

    shared: list[Change]
    marked: list[marked_records.MarkedChange]
    unheeded: list[str] = []  # still listed, because the newer version is a marked one

    def seen(self, org_id: str, ceiling: int) -> dict[str, list[Change]]:
        """The changes that a reader of this organisation and ceiling may see, by indicator."""
        changes = {each.after.id: [each] for each in self.shared}
        for each in self.marked:
            if (each.org_id, each.ceiling) == (org_id, ceiling):
                changes.setdefault(each.change.after.id, []).append(each.change)
        return changes


class ClaimWriter:
    def __init__(self, protection_cache: ProtectionCache, builder: RecordBuilder) -> None:
        self._protection_cache = protection_cache
        self.builder = builder

    async def add(
        self,
        tx: Transaction,
        stated: list[Stated],
        withdrawals: Sequence[Version] = (),
        origin: str = "",
        undated: Timestamp | None = None,
    ) -> Revision:
        """Store claims, and the withdrawals of `origin`.

        `undated` is the time that was given to entries with no date of their own. Such an entry
        does not renew a stored claim that is otherwise the same.
        """
        protection = await self._protection_cache.for_writing(tx)
        named_ones = {claim.indicator_id: indicator for indicator, claim in stated}
        claims = [claim for _, claim in stated]
        objects = {c.object for c in claims if c.object} | {each.object for each in withdrawals}
        if objects or any(each.tlp for each in claims):
            await store.lock(tx)
        if withdrawals:
            await store.withdraw(tx, origin, list(withdrawals))
        rivals, versions = await _versions(tx, objects, claims, set())
        new: dict[bool, defaultdict[str, list[Claim]]] = {
            marked: defaultdict(list) for marked in (False, True)
        }
        for claim in claims:
            new[claim.tlp > 0][claim.indicator_id].append(claim)

        def edit(marked: bool) -> Edit:
            def added(each: str, held: list[Claim]) -> list[Claim]:
                if said := new[marked].get(each):
                    held = self._with(held, said, named_ones[each], undated)
                return [versions.judged(claim) for claim in held] if objects else held

            return added

        rivalled = {each.indicator_id for each in rivals if not each.tlp}
        shared = await self._add_shared(
            tx, protection, new[False], named_ones, rivalled, edit(False)
        )
        ids = {*new[True], *(each.indicator_id for each in rivals if each.tlp)}
        marked = await marked_records.revise(
            tx, self.builder, ids, edit(True), protection, named_ones
        )
        clear = (versions.judged(each) for each in rivals if not each.tlp)
        outdated = {each.indicator_id for each in clear if each.counts and versions.outranks(each)}
        unheeded = [c.after.value for c in shared if c.after.id in outdated and c.after.listed]
        return Revision(shared, marked, unheeded)

    async def change(
        self,
        tx: Transaction,
        ids: list[str],
        fate: Callable[[Claim], Claim | None],
        objects: set[str] | None = None,
    ) -> Revision:
        """Replace each claim on these indicators with `fate(claim)`, or delete it for None.

        `objects` are those whose withdrawals were deleted, so their claims may count again. The
        caller holds the claims lock.
        """
        held = [
            claim for marked in (False, True) for claim in await store.on(tx, ids, marked=marked)
        ]
        doomed = [each for each in held if fate(each) is None]
        objects = {*(objects or ()), *(each.object for each in doomed)} - {""}
        rivals, versions = await _versions(tx, objects, [], {each.key for each in doomed})
        asked = set(ids)

        def edit(each: str, claims: list[Claim]) -> list[Claim]:
            left = filter(None, map(fate, claims)) if each in asked else claims
            return [versions.judged(claim) for claim in left]

        opened = await drafts.open_all(tx, [*ids, *(r.indicator_id for r in rivals if not r.tlp)])
        shared = await self.close(tx, _edited(opened, edit))
        marked_ids = {each.indicator_id for each in (*held, *rivals) if each.tlp}
        return Revision(shared, await marked_records.revise(tx, self.builder, marked_ids, edit))

    async def close(
        self,
        tx: Transaction,
        opened: list[Draft],
        protection: Protection | None = None,
        force: bool = False,
    ) -> list[Change]:
        """Store the drafts and return their changes. `force` publishes unchanged ones too."""
        changes, moved = [], []
        async for some in in_chunks(opened):
            for draft in some:
                change = self.builder.change(draft, tx.now, protection)
                changes.append(change)
                same = replace(change.after, updated_at=draft.stored.updated_at) == draft.stored
                if force or draft.claims != draft.held_claims or not same:
                    moved.append((draft, change))
                    change.historic = arrived_too_old(change, draft.claims, tx.now)
        await named.follow(tx, [(change, d.held_claims, d.claims) for d, change in moved])
        drafts.save(tx, [draft for draft, _ in moved])
        await self._publish(tx, [change for _, change in moved])
        return changes

    async def _add_shared(
        self,
        tx: Transaction,
        protection: Protection,
        new: dict[str, list[Claim]],
        named_ones: dict[str, Indicator],
        rivalled: set[str],
        edit: Edit,
    ) -> list[Change]:
        """Add clear claims.

        Every indicator is first built as if it were new. One statement then inserts those that are,
        and locks the others, which are loaded and merged.
        """
        if not new and not rivalled:
            return []
        first: dict[str, tuple[Change, list[Claim]]] = {}
        new_indicators = NewIndicators(self.builder, protection, tx.now)
        async for ids in in_chunks(list(new)):
            for each in ids:
                claims = edit(each, [])
                first[each] = new_indicators.from_claims(named_ones[each], claims), claims
                for claim in (*claims, *new[each]):
                    claim.country = metadata.country(first[each][0].after.metadata)
        others = await indicators.records_of(tx, list(rivalled - new.keys())) if rivalled else []
        inserted = await records.insert_or_lock(tx, [c.after for c, _ in first.values()] + others)
        known = [each for each in {*new, *rivalled} if each not in inserted]
        pairs = {(each, claim.reporter) for each in known for claim in new.get(each, ())}
        opened = await drafts.open_all(tx, known, pairs)
        for each, reporter in pairs:
            if reporter in opened[each].direct:  # its direct report already counted a sighting
                for claim in new[each]:
                    claim.sightings = 0
        changes = await self.close(tx, _edited(opened, edit), protection)
        fresh = [pair for each, pair in first.items() if each in inserted]
        await named.follow(tx, [(change, [], claims) for change, claims in fresh])
        store.add(tx, [claim for _, claims in fresh for claim in claims])
        await self._publish(tx, [change for change, _ in fresh])
        return changes + [change for change, _ in fresh]

    async def _publish(self, tx: Transaction, changes: list[Change]) -> None:
        url_hosts.follow(tx, changes)
        async for some in in_chunks(changes):
            publish(tx, some)

    def _with(
        self, held: list[Claim], said: list[Claim], indicator: Indicator, undated: Timestamp | None
    ) -> list[Claim]:
        if not held and len(said) == 1:
            return said
        claims = {each.key: each for each in held}
        for new in said:
            if not (earlier := claims.get(new.key)):
                claims[new.key] = new
                continue
            merged = united(earlier, new, indicator.type, self.builder.metadata_limit)
            is_renewal = replace(merged, at=earlier.at, level=earlier.level) == earlier
            claims[new.key] = earlier if is_renewal and new.at == undated else merged
        return list(claims.values())


def _edited(opened: dict[str, Draft], edit: Edit) -> list[Draft]:
    for each, draft in opened.items():
        draft.claims = edit(each, draft.claims)
    return list(opened.values())


async def _versions(
    tx: Transaction, objects: set[str], new: list[Claim], doomed: set[Key]
) -> tuple[list[Claim], Versions]:
    """The stored claims that are versions of these objects, and all versions that will be left."""
    if not objects:
        return [], Versions([])
    rivals = [each for each in await store.of_objects(tx, objects) if each.key not in doomed]
    claimed = [each.version for each in (*rivals, *new) if each.object]
    return rivals, Versions([*claimed, *await store.withdrawals(tx, objects)])

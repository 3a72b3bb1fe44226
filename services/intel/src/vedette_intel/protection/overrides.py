"""Adding and ending allowlist entries and pins, with their effect on what is already stored."""

from vedette_intel.claims import store as claims
from vedette_intel.claims.drafts import Assembler
from vedette_intel.correlation import found, named
from vedette_intel.indicators import store as indicators
from vedette_intel.indicators.record import Record
from vedette_intel.marked import keeping
from vedette_intel.protection import store
from vedette_intel.protection.guard import Guard
from vedette_intel.protection.rules import Protection
from vedette_intel.reports import store as records
from vedette_intel.reports.merging import Change
from vedette_intel.reports.publishing import publish
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import NotFound
from vedette_schema.events import AllowlistChanged
from vedette_schema.indicators import Indicator, indicator_id, parents
from vedette_schema.intel import CreatedOverride, Override
from vedette_schema.wire import narrow

_AT_ONCE = 500


class Overrides:
    def __init__(self, guard: Guard, assembler: Assembler) -> None:
        self._guard = guard
        self._assembler = assembler
        self._reviewing = False

    async def add(self, tx: Transaction, kind: store.Kind, entry: Override) -> CreatedOverride:
        await self._guard.begin_change(tx)
        entry = await store.save(tx, kind, entry)
        if kind == "allow":
            tx.emit(AllowlistChanged([entry]))
        protection = await self._guard.load(tx)
        changes = await self._rejudge(tx, protection, await store.reached_by(tx, entry))
        warnings = await _still_blocked(tx, entry) if kind == "allow" else []
        if kind == "pin":
            changes += await self._create_if_unknown(tx, protection, entry)
            if reason := protection.reason(entry.type, entry.value):
                warnings.append(f"The pin has no effect while the value is protected: {reason}.")
        publish(tx, changes)
        return narrow(entry, CreatedOverride, affected=len(changes), warnings=warnings)

    async def remove(
        self, tx: Transaction, kind: store.Kind, entry_id: str, org_id: str | None
    ) -> Override:
        await self._guard.begin_change(tx)
        if (entry := await store.delete(tx, kind, entry_id, org_id)) is None:
            raise NotFound("No such entry.")
        await self._undo(tx, [entry])
        if kind == "allow":
            tx.emit(AllowlistChanged(ended=[entry]))
        return entry

    async def expire(self, tx: Transaction) -> bool:
        if await store.any_expired(tx):
            await self._guard.begin_change(tx)
            await self._undo(tx, await store.delete_expired(tx))
        return False

    async def review(self, tx: Transaction) -> bool:
        """Judge everything again, in pieces, when an upgrade or a setting changes the built-ins."""
        progress, own = await store.review(tx), self._guard.builtin.fingerprint
        if progress.fingerprint != own and not self._reviewing:
            progress = store.Review(own, "")
        # Only once in a worker's life, or two releases side by side would never stop.
        self._reviewing = True
        if progress.fingerprint != own or progress.after_id is None:
            return False
        protection = await self._guard.for_writing(tx)
        ids = await store.ids_after(tx, progress.after_id)
        publish(tx, await self._rejudge(tx, protection, ids))
        await store.save_review(tx, store.Review(own, ids[-1] if ids else None))
        return bool(ids)

    async def _undo(self, tx: Transaction, entries: list[Override]) -> None:
        ids = {each for entry in entries for each in await store.reached_by(tx, entry)}
        publish(tx, await self._rejudge(tx, await self._guard.load(tx), list(ids)))

    async def _rejudge(
        self, tx: Transaction, protection: Protection, ids: list[str]
    ) -> list[Change]:
        """Returns the changes to shared records, for publishing."""
        changes, ids = [], sorted(ids)
        await claims.lock(tx)
        for start in range(0, len(ids), _AT_ONCE):
            some = ids[start : start + _AT_ONCE]
            await keeping.revise(tx, self._assembler, set(some), lambda _, held: held, protection)
            for stored in await records.lock(tx, some):
                change = Change.to(stored)
                protection.judge(change.after)
                if change.after != stored and (stored.is_known or change.after.pinned):
                    if change.after.pinned and not stored.corroborated:
                        # It enters the feeds, and what strangers said of it must not.
                        change.after.categories, change.after.metadata = {}, {}
                    change.after.sources = stored.sources or ["pin"]
                    change.after.settle(tx.now)
                    changes.append(change)
        vouched = [each for each in changes if each.after.corroborated]
        if shielded := [each.after.id for each in vouched if each.after.protection]:
            await found.set_aside(tx, shielded)
        freed = (c.after for c in vouched if c.before and c.before.protection)
        if members := {each.id: each for each in freed if not each.protection}:
            await found.restore(tx, list(members))
            await named.rejoin(tx, members)
        return changes

    async def _create_if_unknown(
        self, tx: Transaction, protection: Protection, pin: Override
    ) -> list[Change]:
        record = Record.new(Indicator(pin.type, pin.value), tx.now)
        record.sources = ["pin"]
        self._assembler.finished(record, protection, tx.now)
        return [Change(None, record)] if await records.insert_or_lock(tx, [record]) else []


async def _still_blocked(tx: Transaction, entry: Override) -> list[str]:
    warnings = []
    if urls := await store.count_listed_urls(tx, entry.value):
        warnings.append(
            f"{urls} listed URLs on {entry.value} stay listed. Allowlist each by itself."
        )
    above = parents(entry.value) if entry.type == "domain" else []
    for parent in await indicators.find(tx, [indicator_id(each) for each in above], []):
        if parent.listed:
            warnings.append(
                f"{parent.value} is listed, and whoever blocks its subdomains blocks this."
            )
    return warnings

"""Applies a change of protection or pins to the indicators that are already stored.

One allowlist entry may affect a million indicators. So the entry commits first, which makes every
later write obey it, and the stored indicators follow in short transactions. Progress is stored, so
that any worker can finish an interrupted recheck.
"""

import asyncio
from datetime import timedelta

from vedette_intel.campaigns.correlation import found, named
from vedette_intel.evidence import marked_records
from vedette_intel.evidence.publication import publish
from vedette_intel.evidence.record_builder import RecordBuilder
from vedette_intel.indicators.claims import store as claims
from vedette_intel.indicators.marked.visibility import Clearance
from vedette_intel.indicators.protection import store
from vedette_intel.indicators.protection.cache import ProtectionCache
from vedette_intel.indicators.records import store as records
from vedette_intel.model.change import Change
from vedette_intel.model.protection import Protection
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import Indicator

# Kept small, because a batch blocks the event loop, and its locks block other writers.
_AT_ONCE = 200
_IDS_IN_MEMORY = 100_000
_ABANDONED = timedelta(seconds=10)


class ProtectionRechecker:
    def __init__(
        self, db: Database, protection_cache: ProtectionCache, builder: RecordBuilder
    ) -> None:
        self._db = db
        self._protection_cache = protection_cache
        self._builder = builder
        self._reviewing = False
        self.waiting = asyncio.Event()

    async def finish(self, work: store.Recheck, clearance: Clearance | None = None) -> int:
        """Run a recheck to its end. Return how many values changed that `clearance` may see."""
        allowed, after, changed = Indicator(work.type, work.value), work.after_id, 0
        while True:
            ids = await store.reached_by(self._db, allowed, after, _IDS_IN_MEMORY)
            for start in range(0, len(ids), _AT_ONCE):
                some = ids[start : start + _AT_ONCE]
                async with self._db.transaction() as tx:
                    protection = await self._protection_cache.for_writing(tx)
                    changed += await self.judge(tx, protection, some, clearance, freed=work.ended)
                    store.advance_recheck(tx, work.id, after := some[-1])
            if len(ids) < _IDS_IN_MEMORY:
                await store.end_recheck(self._db, work.id)
                return changed

    async def finish_next(self) -> bool:
        """Finish one recheck that no request is running: its entry expired, or it was cut off."""
        if work := await store.take_idle_recheck(self._db, self._db.clock.now(), _ABANDONED):
            await self.finish(work)
        return work is not None

    async def review(self, tx: Transaction) -> bool:
        """Recheck one batch, if an upgrade or a setting has changed the built-in protection."""
        progress, own = await store.review(tx), self._protection_cache.builtin.fingerprint
        if progress.fingerprint != own and not self._reviewing:
            progress = store.Review(own, "")
        # A worker starts a review at most once. Otherwise two releases running side by side would
        # restart each other's reviews for ever.
        self._reviewing = True
        if progress.fingerprint != own or progress.after_id is None:
            return False
        protection = await self._protection_cache.for_writing(tx)
        ids = await store.ids_after(tx, progress.after_id)
        await self.judge(tx, protection, ids)
        await store.save_review(tx, store.Review(own, ids[-1] if ids else None))
        return bool(ids)

    async def judge(
        self,
        tx: Transaction,
        protection: Protection,
        ids: list[str],
        clearance: Clearance | None = None,
        *,
        freed: bool = False,
    ) -> int:
        """Apply `protection` to these indicators. Return how many changed that `clearance` may see.

        A report that arrives during a recheck updates its own record's protection, but not its
        campaigns. So even an unchanged record leaves its campaigns here if it is protected, and
        rejoins them if `freed` says that its allowlist entry has just ended.
        """
        await claims.lock(tx)
        marked = await marked_records.revise(
            tx, self._builder, set(ids), lambda _, held: held, protection
        )
        changes, shielded, released = [], [], {}
        for stored in await records.lock(tx, ids):
            change = Change.to(stored)
            record = change.after
            protection.judge(record)
            if record.pinned and not stored.corroborated and (freed or record != stored):
                # The pin puts it in the feeds, which must not carry the community's text.
                record.categories, record.metadata = {}, {}
            if record != stored and (stored.is_known or record.pinned):
                record.sources = stored.sources or ["pin"]
                record.settle(tx.now)
                changes.append(change)
            if record.corroborated and record.protection:
                shielded.append(record.id)
            elif record.corroborated and (freed or stored.protection):
                released[record.id] = record
        if shielded:
            await found.set_aside(tx, shielded)
            await named.set_aside(tx, shielded)
        if released:
            await found.restore(tx, list(released))
            await named.rejoin(tx, released)
        publish(tx, changes)
        own = [
            each.change
            for each in marked
            if (each.org_id, each.ceiling) == clearance and _is_judged_anew(each.change)
        ]
        return len({change.after.id for change in changes + own})


def _is_judged_anew(change: Change) -> bool:
    before, after = change.before, change.after
    return before is not None and (before.protection, before.pieces) != (
        after.protection,
        after.pieces,
    )

"""Adding and ending allowlist entries and pins. Each call returns once its effect is stored."""

from collections.abc import Callable

from vedette_intel.evidence.publication import publish
from vedette_intel.evidence.recheck import ProtectionRechecker
from vedette_intel.evidence.record_builder import RecordBuilder
from vedette_intel.indicators import store as indicators
from vedette_intel.indicators.marked.visibility import Clearance
from vedette_intel.indicators.protection import store
from vedette_intel.indicators.protection.cache import ProtectionCache
from vedette_intel.indicators.records import store as records
from vedette_intel.model.change import Change
from vedette_intel.model.cover import covering_values
from vedette_intel.model.protection import Protection
from vedette_intel.model.record import Record
from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import LimitReached, NotFound
from vedette_schema.events import AllowlistChanged
from vedette_schema.indicators import Indicator, indicator_id
from vedette_schema.intel import CreatedOverride, Override
from vedette_schema.wire import narrow

Audit = Callable[[Transaction, Override], None]


class OverrideEditor:
    def __init__(
        self,
        db: Database,
        protection_cache: ProtectionCache,
        builder: RecordBuilder,
        rechecker: ProtectionRechecker,
        most: int,
    ) -> None:
        self._db = db
        self._protection_cache = protection_cache
        self._builder = builder
        self._rechecker = rechecker
        self._most = most

    async def allow(self, entry: Override, clearance: Clearance, audit: Audit) -> CreatedOverride:
        async with self._db.transaction() as tx:
            audit(tx, entry)
            entry = await self._save(tx, "allow", entry)
            tx.emit(AllowlistChanged([entry]))
            work = await store.begin_recheck(tx, entry, ended=False, started=True)
        affected = await self._rechecker.finish(work, clearance)
        warnings = await _still_blocked(self._db, entry)
        return narrow(entry, CreatedOverride, affected=affected, warnings=warnings)

    async def disallow(self, entry_id: str, org_id: str | None, audit: Audit) -> Override:
        async with self._db.transaction() as tx:
            entry = await self._delete(tx, "allow", entry_id, org_id)
            audit(tx, entry)
            tx.emit(AllowlistChanged(ended=[entry]))
            work = await store.begin_recheck(tx, entry, ended=True, started=True)
        await self._rechecker.finish(work)
        return entry

    async def pin(self, entry: Override, audit: Audit) -> CreatedOverride:
        async with self._db.transaction() as tx:
            audit(tx, entry)
            entry = await self._save(tx, "pin", entry)
            protection = await self._protection_cache.load(tx)
            affected = await self._rechecker.judge(tx, protection, [indicator_id(entry.value)])
            affected += await self._create_if_unknown(tx, protection, entry)
        warnings = []
        if reason := protection.reason(entry.type, entry.value):
            warnings.append(f"The pin has no effect while the value is protected: {reason}.")
        return narrow(entry, CreatedOverride, affected=affected, warnings=warnings)

    async def unpin(self, entry_id: str, org_id: str | None, audit: Audit) -> Override:
        async with self._db.transaction() as tx:
            entry = await self._delete(tx, "pin", entry_id, org_id)
            audit(tx, entry)
            await self._judge_unpinned(tx, [entry])
        return entry

    async def expire(self, tx: Transaction) -> bool:
        if await store.any_expired(tx):
            await self._protection_cache.begin_change(tx)
            for entry in await store.delete_expired(tx, "allow"):
                await store.begin_recheck(tx, entry, ended=True, started=False)
            await self._judge_unpinned(tx, await store.delete_expired(tx, "pin"))
            tx.after_commit.append(self._rechecker.waiting.set)
        return False

    async def _save(self, tx: Transaction, kind: store.Kind, entry: Override) -> Override:
        await self._protection_cache.begin_change(tx)
        if await store.is_past_limit(tx, kind, entry, self._most):
            things = "pins" if kind == "pin" else "allowlist entries"
            raise LimitReached(self._most, things, "End one.")
        return await store.save(tx, kind, entry)

    async def _delete(
        self, tx: Transaction, kind: store.Kind, entry_id: str, org_id: str | None
    ) -> Override:
        await self._protection_cache.begin_change(tx)
        if (entry := await store.delete(tx, kind, entry_id, org_id)) is None:
            raise NotFound("No such entry.")
        return entry

    async def _judge_unpinned(self, tx: Transaction, pins: list[Override]) -> None:
        if ids := [indicator_id(each.value) for each in pins]:
            await self._rechecker.judge(tx, await self._protection_cache.load(tx), ids)

    async def _create_if_unknown(
        self, tx: Transaction, protection: Protection, pin: Override
    ) -> bool:
        record = Record.new(Indicator(pin.type, pin.value), tx.now)
        record.sources = ["pin"]
        self._builder.finished(record, protection, tx.now)
        if created := bool(await records.insert_or_lock(tx, [record])):
            publish(tx, [Change(None, record)])
        return created


async def _still_blocked(db: Queries, entry: Override) -> list[str]:
    warnings = []
    if urls := await store.count_listed_urls(db, entry.value):
        warnings.append(
            f"{urls} listed URLs on {entry.value} stay listed. Allowlist each by itself."
        )
    above = covering_values(Indicator(entry.type, entry.value))
    for cover in await indicators.find(db, [indicator_id(each) for each in above], []):
        if cover.listed:
            warnings.append(f"{cover.value} is listed, and whoever blocks all of it blocks this.")
    return warnings

"""Keeps this worker's `Protection` in step with the allowlist and the pins."""

from vedette_domain.protected.builtin import Builtin
from vedette_intel.indicators.protection import store
from vedette_intel.indicators.revisions import any_score, listed_entries, members
from vedette_intel.model.protection import Protection
from vedette_runtime.concurrency.cache import Cache
from vedette_runtime.db import revisions
from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.intel import CATEGORIES
from vedette_schema.wire import Timestamp

REVISION = "protection"


class ProtectionCache:
    def __init__(self, db: Database, builtin: Builtin) -> None:
        self.builtin = builtin
        self._held: tuple[Timestamp | None, Protection] | None = None
        self._recent: Cache[None, Protection] = Cache(
            lambda _: self.as_stored(db), lambda _: db.revisions[REVISION], capacity=1
        )

    async def for_reading(self) -> Protection:
        return await self._recent.get(None)

    async def for_writing(self, tx: Transaction) -> Protection:
        """The protection, locked until the commit so that no write misses a new entry."""
        await tx.lock(REVISION, shared=True)
        return await self.as_stored(tx)

    async def begin_change(self, tx: Transaction) -> None:
        """Lock out writers of evidence, and have the caches refreshed on commit."""
        await tx.lock(REVISION)
        tx.touch(REVISION)
        # Domain blocklists contain exceptions for allowlisted names, so they must be rebuilt even
        # if no indicator changes.
        tx.touch(listed_entries("domain"))
        tx.touch(any_score("domain"))
        for category in (None, *CATEGORIES):
            tx.touch(members("domain", category))

    async def load(self, db: Queries) -> Protection:
        allowlist, pins = await store.all_of(db, "allow"), await store.all_of(db, "pin")
        return Protection(self.builtin, allowlist, pins)

    async def as_stored(self, db: Queries) -> Protection:
        changed_at, held = await revisions.changed_at(db, REVISION), self._held
        if held is None or held[0] != changed_at:
            held = self._held = changed_at, await self.load(db)
        return held[1]

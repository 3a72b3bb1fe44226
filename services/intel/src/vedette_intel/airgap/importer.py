"""Imports a verified bundle in chunks. It counts as imported only after the last chunk."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from vedette_intel.airgap import entry_handlers, sequence, store
from vedette_intel.airgap.bundle import Bundle, Campaign, Entry, Listed, Marked, Removal, Rule
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.evidence.retractions import store as evidence
from vedette_intel.intake.imports.distinct import Distinct
from vedette_intel.intake.imports.overlapping import commit_overlapping
from vedette_runtime.concurrency.yielding import in_chunks
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict
from vedette_schema.airgap import Imported
from vedette_schema.indicators import indicator_id

_CHUNK = 500  # small, because merging a chunk blocks the event loop
_IDS_AT_ONCE = 20_000
_LOCK = "airgap import"


class BundleImporter:
    def __init__(self, db: Database, recorder: ReportRecorder, bundle: Bundle, org_id: str) -> None:
        self._db = db
        self._recorder = recorder
        self._bundle = bundle
        self._org_id = org_id
        self._result = Imported(bundle.head, 0, [])
        self._indicators = Distinct()
        self._marked = Distinct()
        self._rules: set[str] = set()

    async def run(self, audit: Callable[[Transaction], None]) -> Imported:
        head = self._bundle.head
        async with self._db.transaction() as tx:
            await tx.lock(_LOCK)
            sequence.check(head, earlier := await store.latest_import(tx))
            await store.save_import(tx, head, self._org_id, None)
            audit(tx)
        # Additions first, so that a range which was cut anew is never unblocked in between.
        await commit_overlapping(self._chunks(), self._add, _needs_members)
        if earlier:  # the first bundle has nothing to remove
            await self._remove_all()
        async with self._step() as tx:
            await store.save_import(tx, head, self._org_id, tx.now)
        return self._result

    async def _remove_all(self) -> None:
        head = self._bundle.head
        for held in (self._indicators, self._marked):
            await asyncio.to_thread(len, held)  # which sorts it, or else the first search would
        if head.since is None:
            await self._remove_the_rest()
        else:
            async for entries in self._chunks():
                await self._remove([each for each in entries if isinstance(each, Removal)])
        if head.max_tlp != "clear":
            await self._remove_other_marked()

    async def _chunks(self) -> AsyncIterator[list[Entry]]:
        entries = self._bundle.entries()
        while chunk := await asyncio.to_thread(lambda: list(itertools.islice(entries, _CHUNK))):
            yield chunk

    @asynccontextmanager
    async def _step(self, *, shared: bool = False) -> AsyncIterator[Transaction]:
        """A transaction for one step. It fails if a later bundle's import has begun anywhere."""
        async with self._db.transaction() as tx:
            await tx.lock(_LOCK, shared=shared)
            latest = await store.latest_import(tx)
            if latest is None or latest.head.id != self._bundle.head.id:
                raise Conflict("The import of a later bundle took over.", "older_bundle")
            yield tx

    async def _add(self, entries: list[Entry]) -> None:
        made_at = self._bundle.head.created_at
        if listed := [each for each in entries if isinstance(each, Listed)]:
            for own in listed:
                self._indicators.add(indicator_id(own.key))
            async with self._step(shared=True) as tx:
                await entry_handlers.record(tx, self._recorder, listed, made_at)
        if marked := [each for each in entries if isinstance(each, Marked)]:
            for each in marked:
                self._marked.add(indicator_id(each.key))
            async with self._step() as tx:
                await entry_handlers.record_marked(
                    tx, self._recorder, marked, made_at, self._org_id
                )
        if campaigns := [each for each in entries if isinstance(each, Campaign)]:
            async with self._step() as tx:
                await entry_handlers.describe(tx, campaigns)
        for rule in (each for each in entries if isinstance(each, Rule)):
            self._rules.add(rule.key)
            await self._set_rule(rule.key, rule)

    async def _remove(self, removals: list[Removal]) -> None:
        """Remove indicators and rules. A campaign ends by itself with its last member."""
        await self._retract([indicator_id(e.key) for e in removals if e.of == "indicator"])
        for key in (each.key for each in removals if each.of == "rule"):
            await self._set_rule(key, None)

    async def _retract(self, ids: list[str]) -> None:
        for start in range(0, len(ids), _CHUNK):
            async with self._step() as tx:
                some = ids[start : start + _CHUNK]
                self._result.retracted += await entry_handlers.retract(tx, self._recorder, some)

    async def _remove_the_rest(self) -> None:
        after, its = "", entry_handlers.ITS_EVIDENCE
        while ids := await evidence.indicators_after(self._db, its, after, _IDS_AT_ONCE):
            gone = []
            async for some in in_chunks(ids):
                gone += [each for each in some if each not in self._indicators]
            await self._retract(gone)
            after = ids[-1]
        for key in set(await store.imported_rules(self._db)) - self._rules:
            await self._set_rule(key, None)

    async def _remove_other_marked(self) -> None:
        """Delete marked entries that the bundle lacks. Even a delta has all the marked ones."""
        after = ""
        while True:
            async with self._step() as tx:
                if not (ids := await store.claimed_after(tx, entry_handlers.ORIGIN, after, _CHUNK)):
                    return
                if gone := [each for each in ids if each not in self._marked]:
                    own = await entry_handlers.retract_marked(
                        tx, self._recorder, gone, self._org_id
                    )
                    self._result.retracted += own
            after = ids[-1]

    async def _set_rule(self, key: str, rule: Rule | None) -> None:
        async with self._step() as tx:
            if not await entry_handlers.set_rule(tx, key, rule):
                self._result.warnings.append(f"The local rule {key} stays, not the bundle's.")


def _needs_members(entries: list[Entry], _earlier: list[Entry]) -> bool:
    """Only indicators may overlap, since a campaign can be described only once they exist."""
    return not all(isinstance(each, Listed) for each in entries)

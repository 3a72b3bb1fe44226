"""Turns a surveyed file into reports, a chunk at a time."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator

from vedette_intel.imports.distinct import Distinct
from vedette_intel.imports.entry import Entry
from vedette_intel.imports.upload import Survey, Upload
from vedette_intel.indicators import reputation
from vedette_intel.indicators import store as indicators
from vedette_intel.protection.guard import Guard
from vedette_intel.reports import metadata
from vedette_intel.reports.ledger import Ledger
from vedette_intel.reports.report import Report, Reporter
from vedette_intel.settings import IntelSettings
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.freeform import ObjectLimit
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import ImportOptions
from vedette_schema.wire import Timestamp, encode, not_after

# Sending a chunk holds the event loop.
_CHUNK = 1000
_CHUNK_BYTES = 250_000
_AT_ONCE = 2


class Importer:
    def __init__(self, db: Database, guard: Guard, ledger: Ledger, settings: IntelSettings) -> None:
        self._db = db
        self._guard = guard
        self._ledger = ledger
        self._limit = ObjectLimit.of(settings, trusted=True)
        # Hold this from the survey to the last chunk: it bounds the memory and the threads.
        self.turn = asyncio.Semaphore(_AT_ONCE)

    async def survey(self, upload: Upload) -> Survey:
        return await asyncio.to_thread(upload.survey, await self._guard.for_reading())

    async def reports(
        self, upload: Upload, options: ImportOptions, reporter: Reporter
    ) -> AsyncIterator[list[Report]]:
        entries, now = upload.entries(), self._db.clock.now()
        reports = (self._report(entry, options, reporter, now) for entry in entries)
        while chunk := await asyncio.to_thread(_next_chunk, reports):
            yield chunk

    async def store(
        self, chunks: AsyncIterator[list[Report]], audit: Callable[[Transaction], None]
    ) -> int:
        """Returns how many were new. One chunk is merged while PostgreSQL writes the one before."""

        async def commit(reports: list[Report], is_first: bool) -> int:
            async with self._db.transaction() as tx:
                if is_first:
                    audit(tx)
                return (await self._ledger.record(tx, reports)).new

        # Alone, so that nothing is stored without the audit entry.
        new = await commit(await anext(chunks), is_first=True)
        running: deque[asyncio.Task[int]] = deque()
        earlier: set[str] = set()
        try:
            async for reports in chunks:
                values = {report.indicator.value for report in reports}
                if values & earlier:  # the later line must win
                    new += await running.popleft()
                running.append(asyncio.create_task(commit(reports, is_first=False)))
                if len(running) > 1:
                    new += await running.popleft()
                earlier = values
        finally:
            new += sum(await asyncio.gather(*running))
        return new

    async def count_new(self, chunks: AsyncIterator[list[Report]]) -> int:
        new = Distinct()
        async for reports in chunks:
            ids = [indicator_id(report.indicator.value) for report in reports]
            for each in await indicators.unknown_among(self._db, ids):
                new.add(each)
        return await asyncio.to_thread(len, new)

    def _report(
        self, entry: Entry, options: ImportOptions, reporter: Reporter, now: Timestamp
    ) -> Report:
        """What the caller asks for wins over what the file says."""
        category, severity = options.category or entry.category, options.severity or entry.severity
        confidence = entry.confidence if options.confidence is None else options.confidence
        said = self._limit.cut(entry.metadata) if entry.metadata else {}
        if options.campaign:
            said = said | {"campaign": options.campaign}
        dated = entry.last_seen or entry.first_seen
        return Report(
            indicator=entry.indicator,
            reporter=reporter,
            source=options.source,
            at=not_after(now, dated if options.historic else None),
            first_seen=not_after(now, entry.first_seen or dated),
            weight=reputation.report_weight(reporter.trust, severity, confidence, options.source),
            severity=severity,
            category=category,
            metadata=metadata.tidy(said, category, entry.indicator.port),
            refreshes=True,
        )


def _next_chunk(reports: Iterator[Report]) -> list[Report]:
    chunk, size = [], 0
    for report in reports:
        chunk.append(report)
        size += len(report.indicator.value)
        size += len(encode(report.metadata)) if report.metadata else 0
        if len(chunk) == _CHUNK or size > _CHUNK_BYTES:
            break
    return chunk

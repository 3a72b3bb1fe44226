"""Turns a surveyed file into claims, a chunk at a time."""

import asyncio
from collections.abc import AsyncIterator, Iterator

import msgspec

from vedette_domain.object_limits import ObjectLimit
from vedette_intel.indicators import store as indicators
from vedette_intel.indicators.marked import store as marked
from vedette_intel.indicators.protection.cache import ProtectionCache
from vedette_intel.intake.imports import entry_claims
from vedette_intel.intake.imports.distinct import Distinct
from vedette_intel.intake.imports.entry import Entry, Withdrawal
from vedette_intel.intake.imports.spool import Spool
from vedette_intel.intake.imports.survey import Survey
from vedette_intel.intake.imports.upload import Upload
from vedette_intel.model.claim import Stated, Version
from vedette_intel.model.report import Reporter
from vedette_intel.settings import IntelSettings
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Queries
from vedette_schema.wire import encode

# Chunks are small because the event loop serves nobody else while it encodes one for PostgreSQL.
_CHUNK = 1000
_CHUNK_BYTES = 250_000


class Chunk(msgspec.Struct):
    stated: list[Stated] = []
    withdrawals: list[Version] = []
    progress: int = 0  # the percentage of the file's entries that this chunk completes

    @property
    def counted_clear(self) -> set[str]:
        return {claim.indicator_id for _, claim in self.stated if not (claim.noted or claim.tlp)}

    @property
    def counted(self) -> set[str]:
        """The ids of the values that are more than context."""
        return {claim.indicator_id for _, claim in self.stated if not claim.noted}

    def repeats(self, earlier: "Chunk") -> bool:
        """Whether they share a value. They then commit in order, so that the later line wins."""
        ids = {claim.indicator_id for _, claim in earlier.stated}
        return any(claim.indicator_id in ids for _, claim in self.stated)


class Importer:
    def __init__(
        self, db: Database, protection_cache: ProtectionCache, settings: IntelSettings
    ) -> None:
        self._db = db
        self.protection_cache = protection_cache
        self._limit = ObjectLimit.of(settings, trusted=True)
        self.spool = Spool(settings.max_import_bytes)
        # An import holds a place from its survey to its last chunk, to bound memory and threads.
        self.queue = FairQueue("imports", places=3, share=1, waiting=20)

    async def survey(self, upload: Upload) -> Survey:
        protection = await self.protection_cache.for_reading()
        loop = asyncio.get_running_loop()
        reading = loop.run_in_executor(None, upload.survey, protection, self._db.clock.now())
        try:
            return await asyncio.shield(reading)
        except asyncio.CancelledError:
            # Keep the place until the thread ends. Otherwise a client that hangs up and
            # tries again could start any number of threads.
            upload.cancel()
            await asyncio.gather(reading, return_exceptions=True)
            raise

    async def chunks(
        self, upload: Upload, survey: Survey, reporter: Reporter, origin: str
    ) -> AsyncIterator[Chunk]:
        items = enumerate(upload.entries(), 1)
        while True:
            chunk = await asyncio.to_thread(self._next_chunk, items, survey, reporter, origin)
            if not (chunk.stated or chunk.withdrawals):
                break
            yield chunk
        if origin and survey.tlp and survey.result.received > _CHUNK:
            await marked.analyse(self._db)

    def _next_chunk(
        self,
        items: Iterator[tuple[int, Entry | Withdrawal]],
        survey: Survey,
        reporter: Reporter,
        origin: str,
    ) -> Chunk:
        chunk, size, options, now = Chunk(), 0, survey.options, survey.now
        claims = entry_claims.Claims(options, reporter, origin, self._limit, now)
        for number, item in items:
            chunk.progress = 100 * number // survey.entries
            if isinstance(item, Withdrawal):
                chunk.withdrawals.append(entry_claims.version_of(item, options, reporter.org_id))
            else:
                claim = claims.of(item)
                # An offline or context row must not override a live row for the same value.
                is_idle = (claim.noted or claim.has_ended(now)) and not claim.object
                if not (is_idle and survey.has_live(claim.indicator_id, claim.tlp)):
                    chunk.stated.append((item.indicator, claim))
                size += len(item.indicator.value)
                size += len(encode(claim.metadata)) if claim.metadata else 0
                size += len(encode(claim.context)) if claim.context else 0
            full = len(chunk.stated) + len(chunk.withdrawals) == _CHUNK or size > _CHUNK_BYTES
            if full and (chunk.stated or chunk.withdrawals):
                break
        return chunk


async def count_new(db: Queries, chunks: AsyncIterator[Chunk]) -> int:
    new = Distinct()
    async for chunk in chunks:
        for each in await indicators.unknown_among(db, list(chunk.counted)):
            new.add(each)
    return await asyncio.to_thread(len, new)

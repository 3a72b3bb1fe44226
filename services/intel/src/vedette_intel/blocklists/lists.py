"""Builds blocklists and keeps them as bytes until they change."""

import asyncio
import math
from collections.abc import Mapping

import msgspec

from vedette_intel.blocklists import store
from vedette_intel.blocklists.revisions import any_score, listed_entries
from vedette_intel.indicators import reputation
from vedette_intel.settings import IntelSettings
from vedette_runtime.cache import Cache
from vedette_runtime.db import revisions
from vedette_runtime.db.pool import Database
from vedette_runtime.web.documents import Document
from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import EPOCH, Timestamp

_TITLES: Mapping[IndicatorType, str] = {
    "ip": "IP",
    "domain": "Domain",
    "hash": "Hash",
    "url": "URL",
}


class Variant(msgspec.Struct, frozen=True):
    selection: store.Selection
    limit: int | None
    comments: bool

    @property
    def revision(self) -> str:
        within_default = self.selection.threshold <= reputation.LISTED
        return (listed_entries if within_default else any_score)(self.selection.type)


class Built(msgspec.Struct):
    document: Document
    written_at: Timestamp | None  # the revision that it was built from
    changed_at: Timestamp
    fades: float
    may_date: bool = True


class Blocklists:
    def __init__(self, db: Database, settings: IntelSettings) -> None:
        self._db = db
        self._cache = Cache(
            self._build,
            lambda variant: db.revisions[variant.revision],
            settings.feed_cache_bytes,
            lambda built: built.document.size,
        )

    async def get(self, variant: Variant) -> Document:
        built = await self._cache.get(variant)
        if built.fades <= self._db.clock.seconds():
            self._cache.forget(variant)
            built = await self._cache.get(variant)
        if built.may_date:
            await self._date(variant, built)
        return built.document

    async def _date(self, variant: Variant, built: Built) -> None:
        """Last-Modified counts in seconds. It is given once no change can share its second."""
        second = math.floor(built.changed_at.timestamp())
        if self._db.clock.seconds() >= second + 1:
            built.may_date, until = False, Timestamp.of(second + 1)
            written_at = built.written_at
            if not written_at or await revisions.seal(
                self._db, variant.revision, written_at, until
            ):
                built.document.modified = second

    async def _build(self, variant: Variant) -> Built:
        # Read first, so that a list is never dated later than its contents.
        written_at = await revisions.changed_at(self._db, variant.revision)
        if variant.selection.threshold == reputation.LISTED:
            entries = await store.listed(self._db, variant.selection)
        else:
            entries = await store.scoring(self._db, variant.selection, self._db.clock.now())
        changed_at = max(written_at or EPOCH, Timestamp.of(max(entries.faded or 0, 0)))
        document = await asyncio.to_thread(_render, variant, entries.lines, changed_at)
        return Built(document, written_at, changed_at, entries.fades or math.inf)


def _render(variant: Variant, lines: str | None, changed_at: Timestamp) -> Document:
    entries = f"{lines}\n".encode() if lines else b""
    if variant.limit is not None and entries.count(b"\n") > variant.limit:
        entries = b"\n".join(entries.split(b"\n", variant.limit)[:-1]) + b"\n"
    total = entries.count(b"\n")
    title = _TITLES[variant.selection.type]
    header = f"# Vedette {title} Blocklist\n# Generated: {changed_at}\n# Total: {total}\n"
    body = header.encode() + entries if variant.comments else entries
    return Document.of(body, "text/plain; charset=utf-8", identity=entries)

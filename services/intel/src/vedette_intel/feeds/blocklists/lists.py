"""Builds blocklists and keeps them as bytes until they change.

A report of a value that is listed already changes only the order, which may trail by a minute.
"""

import asyncio
import io
import math

import msgspec

from vedette_domain.documents import Document
from vedette_intel.feeds.blocklists import store
from vedette_intel.feeds.blocklists.formats.listing import Listing, Output
from vedette_intel.feeds.blocklists.overlay import laid_over
from vedette_intel.feeds.blocklists.variants import FORMATS, FormatName, Variant
from vedette_intel.indicators.marked import store as marked
from vedette_intel.indicators.marked.visibility import Reader, View
from vedette_intel.indicators.protection.cache import ProtectionCache
from vedette_intel.model import reputation
from vedette_intel.settings import IntelSettings
from vedette_runtime.concurrency.cache import Cache
from vedette_runtime.db import revisions
from vedette_runtime.db.pool import Database
from vedette_runtime.web.call import Call
from vedette_schema.wire import EPOCH, Timestamp

_ORDER_TRAILS_SECONDS = 60


class Order(msgspec.Struct):
    """What tells whether a list has since changed only its order, and for how long."""

    revision: int
    read_at: float  # on the monotonic clock
    members_at: Timestamp | None


class CachedList(msgspec.Struct):
    document: Document
    order: Order | None  # for a list whose order may trail
    written_at: Timestamp | None  # the revision that it was built from
    changed_at: Timestamp
    fades: float
    may_date: bool = True


class Blocklists:
    def __init__(
        self, db: Database, protection_cache: ProtectionCache, settings: IntelSettings
    ) -> None:
        self._db = db
        self._protection_cache = protection_cache
        self._cache = Cache(
            self._build,
            self._revision,
            settings.feed_cache_bytes,
            lambda built: built.document.size,
        )
        # The shared entries by themselves, so that a change to marked entries does not query the
        # whole list again.
        self._shared: Cache[Variant, store.Entries] = Cache(
            lambda variant: self._entries(db, variant),
            lambda variant: db.revisions[variant.revision],
            settings.feed_cache_bytes,
            lambda entries: sum(map(len, entries.text)),
        )

    async def get(self, variant: Variant, call: Call) -> Document:
        queued = call, call.runtime.builds
        built = await self._cache.get(variant, queued)
        if built.fades <= self._db.clock.seconds() or self._is_overdue(variant, built.order):
            self._cache.forget(variant)
            built = await self._cache.get(variant, queued)
        if built.may_date:
            await self._date(variant, built)
        return built.document

    def _revision(self, variant: Variant) -> int:
        seen = self._db.revisions
        own = seen[marked.revision(variant.view.org_id)] if variant.view else 0
        return seen[variant.members_revision or variant.revision] + own

    def _is_overdue(self, variant: Variant, order: Order | None) -> bool:
        if order is None or order.revision == self._db.revisions[variant.revision]:
            return False
        return self._db.clock.monotonic() - order.read_at >= _ORDER_TRAILS_SECONDS

    async def _entries(self, db: Reader, variant: Variant) -> store.Entries:
        selection, detailed = variant.selection, variant.format == "csv"
        if selection.threshold == reputation.LISTED:
            return await store.listed(db, selection, detailed=detailed)
        return await store.scoring(db, selection, self._db.clock.now(), detailed=detailed)

    async def _with_marked(self, view: View, variant: Variant) -> store.Entries:
        if variant.limit:  # a limit needs shared and marked entries sorted together
            return await self._entries(view, variant)
        form: FormatName = "csv" if variant.format == "csv" else "plain"
        whole = Variant(variant.selection, None, False, form)
        shared = await self._shared.get(whole)
        if shared.fades and shared.fades <= self._db.clock.seconds():
            self._shared.forget(whole)
            shared = await self._shared.get(whole)
        own = await self._entries(view.overlay, variant)
        return await asyncio.to_thread(laid_over, shared, own)

    async def _date(self, variant: Variant, built: CachedList) -> None:
        """Set Last-Modified, once no later change can fall in the same second.

        The header has whole seconds, so a client would otherwise miss such a change and get a 304.
        """
        second = math.floor(built.changed_at.timestamp())
        if self._db.clock.seconds() >= second + 1:
            built.may_date, until = False, Timestamp.of(second + 1)
            if await self._seal(variant, built, until):
                built.document.modified = second

    async def _seal(self, variant: Variant, built: CachedList, until: Timestamp) -> bool:
        """Have every later state of the list dated `until` or later. False if it is outdated."""
        db, written_at = self._db, built.written_at
        if not written_at or await store.seal(db, variant.revision, written_at, until):
            return True
        if not (built.order and variant.members_revision):
            return False
        # In this order, so that a change of members is either seen here or dated later.
        await store.postdate(db, variant.revision, until)
        return await revisions.changed_at(db, variant.members_revision) == built.order.members_at

    async def _order(self, variant: Variant) -> Order | None:
        if not (name := variant.members_revision):
            return None
        db = self._db
        revision, read_at = db.revisions[variant.revision], db.clock.monotonic()
        return Order(revision, read_at, await revisions.changed_at(db, name))

    async def _build(self, variant: Variant) -> CachedList:
        # Read first, so that a list is never dated later than its contents.
        order = await self._order(variant)
        written_at = await revisions.changed_at(self._db, variant.revision)
        db, selection, now = self._db, variant.selection, self._db.clock.now()
        revision, tlp = variant.revision, 0
        if view := variant.view:
            own_at = await revisions.changed_at(db, marked.revision(view.org_id))
            written_at = max(written_at or EPOCH, own_at or EPOCH)
            revision += f" for {view.org_id} {view.ceiling}"
            entries = await self._with_marked(view, variant)
            tlp = await store.strictest(view.overlay, selection.type)
        else:
            entries = await self._entries(db, variant)
        changed_at = max(written_at or EPOCH, Timestamp.of(max(entries.faded or 0, 0)))
        protection = await self._protection_cache.as_stored(db)
        is_zone = variant.format == "rpz"
        serial = await store.serial(db, revision, changed_at) if is_zone else 0

        def render() -> CachedList:
            chosen, form = variant.choose(entries.text), FORMATS[variant.format]
            output = form.write(
                Listing(
                    selection.type,
                    chosen,
                    protection,
                    variant.comments,
                    changed_at,
                    now,
                    serial,
                    tlp,
                )
            )
            document = _document(output, form.media_type)
            fades = min(entries.fades or math.inf, output.stale_at)
            # No Last-Modified for CSV, whose scores fade without any write, or for a list with
            # marked entries, which depends on two revisions while only one can be sealed.
            may_date = variant.format != "csv" and not view
            return CachedList(document, order, written_at, changed_at, fades, may_date)

        return await asyncio.to_thread(render)


def _document(output: Output, media_type: str) -> Document:
    buffer = io.BytesIO()
    head = buffer.write("".join(f"{line}\n" for line in output.head).encode())
    buffer.writelines(f"{piece}\n".encode() for piece in output.pieces)
    body = buffer.getvalue()
    entries = memoryview(body)[head:]
    return Document.of(body, media_type, identity=entries)

"""Serves agents their updates from fleet's copy, and announces new ones."""

from datetime import timedelta
from functools import partial

from vedette_domain import agent_updates
from vedette_domain.documents import Document
from vedette_fleet.delivery.updates.overlay import MarkedSpan, cuts_a_range, overlay
from vedette_fleet.records.intel.link import IntelLink
from vedette_fleet.records.versions import store as versions
from vedette_fleet.records.versions.announcements import spread_seconds
from vedette_fleet.settings import FleetSettings
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_schema.events import Audience
from vedette_schema.fleet import BundleUpdated
from vedette_schema.versions import version, version_time
from vedette_schema.wire import EPOCH


class UpdateServer:
    def __init__(self, db: Database, intel: IntelLink, settings: FleetSettings) -> None:
        self._db = db
        self._intel = intel
        self._settings = settings
        self._bundles = agent_updates.Bundles(db, "entries", settings, overlay)
        share = settings.max_full_downloads
        self._downloads = FairQueue("full updates", places=8 * share, share=share, waiting=0)

    async def document(
        self, call: Call, org_id: str, held_version: str | None, *, inside: bool
    ) -> Document:
        state = await versions.bundle_for(self._db, org_id, inside=inside)
        since = version_time(held_version)
        if since and (since < state.recut_at or not await versions.is_version(self._db, since)):
            since = None
        if since and since != state.at and await cuts_a_range(self._db, state):
            since = None
        stale_since = None if self._intel.is_current else state.synced_at or EPOCH
        kind = MarkedSpan if state.marked else agent_updates.Span
        span = kind(since, state.at, stale_since, state.org_id)
        if not since:
            await self._downloads.enter(call.tenant)
            call.on_end(partial(self._downloads.leave, call.tenant))
        return await self._bundles.get(span, call)

    async def announce(self, tx: Transaction) -> bool:
        state, pause = await versions.bundle(tx), timedelta(seconds=self._settings.announce_seconds)
        if self._intel.is_current:
            await versions.note_synced(tx)
        if state.at != state.announced and tx.now >= state.announced_at + pause:
            await versions.note_announced(tx, state.at)
            event = BundleUpdated(version(state.at), await spread_seconds(tx, None))
            tx.emit(event, Audience(None, agents=True))
        return False

    async def prune_versions(self, tx: Transaction) -> bool:
        await versions.prune_versions(tx, tx.now - timedelta(days=self._settings.log_days))
        return False

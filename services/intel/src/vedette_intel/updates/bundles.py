"""Builds an agent's update once for all agents that hold the same version."""

import asyncio

import msgspec

from vedette_intel.feed.folding import Folder
from vedette_intel.settings import IntelSettings
from vedette_intel.updates import store
from vedette_runtime import bundles
from vedette_runtime.cache import Cache
from vedette_runtime.db.pool import Database
from vedette_runtime.web.documents import Document
from vedette_schema.feeds import AgentUpdate
from vedette_schema.wire import Success, Timestamp, encode


class _Span(msgspec.Struct, frozen=True):
    since: Timestamp | None
    until: Timestamp


class Bundles:
    def __init__(self, db: Database, folder: Folder, settings: IntelSettings) -> None:
        self._db = db
        self._folder = folder
        self._config = settings.agent_config
        self._cache = Cache(self._build, lambda _: 0, settings.feed_cache_bytes, lambda d: d.size)

    async def get(self, held_version: str | None) -> Document:
        state, since = await self._folder.level(), bundles.version_time(held_version)
        if since and since != state.bundle_at:
            usable = state.recut_at <= since < state.bundle_at
            since = since if usable and await store.is_in_log(self._db, since) else None
        return await self._cache.get(_Span(since, state.bundle_at))

    async def _build(self, span: _Span) -> Document:
        """What is read may be newer than the version. The next delta then says it again."""
        contents = await bundles.read(self._db, "bundle_entries", span.since)

        def render() -> Document:
            update = AgentUpdate(
                bundles.version(span.until),
                span.since is None,
                contents.families(),
                contents.blocklists(listed=True),
                contents.blocklists(listed=False),
                self._config,
            )
            return Document.of(encode(Success(True, update)), "application/json")

        return await asyncio.to_thread(render)

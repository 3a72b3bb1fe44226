"""Keeps a subscription's evidence the same as its source. A doubtful download changes nothing."""

import asyncio
from datetime import timedelta

import structlog

from vedette_intel.imports.importing import Importer
from vedette_intel.imports.upload import Survey, receive
from vedette_intel.reports.ledger import Ledger
from vedette_intel.settings import IntelSettings
from vedette_intel.subscriptions import store
from vedette_intel.subscriptions.applying import Applier
from vedette_intel.subscriptions.download import Failed, body, download
from vedette_intel.subscriptions.store import Stored
from vedette_runtime.db.pool import Database
from vedette_runtime.errors import ApiError
from vedette_schema.intel import ImportOptions
from vedette_schema.wire import decode

logger = structlog.get_logger()
_RENEWAL = timedelta(days=1)
_RETRY = timedelta(minutes=15)
_DOWNLOAD_SECONDS = 300
# Below this, losing half of the entries is an ordinary change.
_SMALLEST_GUARDED = 4


class Syncer:
    def __init__(
        self, db: Database, importer: Importer, ledger: Ledger, settings: IntelSettings
    ) -> None:
        self._db = db
        self._importer = importer
        self._applier = Applier(db, importer, ledger)
        self._settings = settings

    async def sync_next(self) -> bool:
        if (subscription := await store.claim(self._db, self._db.clock.now())) is None:
            return False
        pause, subscription.error = timedelta(minutes=subscription.interval_minutes), None
        try:
            await self._sync(subscription)
        except (Failed, ApiError, TimeoutError) as error:
            subscription.error = str(error) or f"The download took over {_DOWNLOAD_SECONDS} s."
            pause = min(pause, _RETRY)
            logger.warning("a subscription failed", id=subscription.id, cause=subscription.error)
        subscription.checked_at = self._db.clock.now()
        await store.finish(self._db, subscription, subscription.checked_at + pause)
        return True

    async def _sync(self, subscription: Stored) -> None:
        now, options = self._db.clock.now(), decode(subscription.options, ImportOptions)
        renew = subscription.renewed_at is None or now - subscription.renewed_at >= _RENEWAL
        async with (
            asyncio.timeout(_DOWNLOAD_SECONDS) as deadline,
            download(
                subscription, self._settings, conditional=not renew and not subscription.forced
            ) as response,
        ):
            if response is None:
                return
            chunks = body(response, self._settings.max_import_bytes)
            async with receive(chunks, options, self._settings) as upload:
                deadline.reschedule(None)
                async with self._importer.turn:
                    survey = await self._importer.survey(upload)
                    entries = _checked_size(subscription, survey)
                    await self._applier.add(subscription, upload, options, renew=renew)
                    await self._applier.drop_departed(subscription, survey)
        subscription.entries, subscription.etag = entries, _validator(response.headers.get("etag"))
        subscription.last_modified = _validator(response.headers.get("last-modified"))
        subscription.renewed_at = now if renew else subscription.renewed_at


def _checked_size(subscription: Stored, survey: Survey) -> int:
    before, now = subscription.entries, sum(survey.result.by_type.values())
    if before >= _SMALLEST_GUARDED and 2 * now <= before and not subscription.forced:
        raise Failed(
            f"The source shrank from {before} to {now} entries, so nothing was changed. "
            "If that is right, refresh it with force."
        )
    return now


def _validator(text: str | None) -> str | None:
    return text if text and text.isascii() and text.isprintable() and len(text) < 1000 else None

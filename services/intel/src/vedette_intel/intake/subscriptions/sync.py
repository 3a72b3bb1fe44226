"""Keeps a subscription's evidence the same as its source. A doubtful download changes nothing."""

import asyncio
from datetime import timedelta

import msgspec
import structlog

from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.indicators.revisions import RETRACTIONS
from vedette_intel.intake.imports.importer import Importer
from vedette_intel.intake.imports.spool import temporary_file
from vedette_intel.intake.imports.survey import Survey
from vedette_intel.intake.imports.upload import Upload
from vedette_intel.intake.subscriptions import contents, download, shape, store
from vedette_intel.intake.subscriptions.body import Body
from vedette_intel.intake.subscriptions.download import Failed
from vedette_intel.intake.subscriptions.event_store import EventCopies
from vedette_intel.intake.subscriptions.fetcher import Fetched, fetch
from vedette_intel.intake.subscriptions.shape import Shape
from vedette_intel.intake.subscriptions.store import StoredSubscription
from vedette_intel.intake.subscriptions.updater import EvidenceUpdater
from vedette_intel.settings import IntelSettings
from vedette_runtime.db import revisions
from vedette_runtime.db.pool import Database
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import ApiError, Invalid
from vedette_schema.intel import ImportOptions
from vedette_schema.wire import decode, encode

logger = structlog.get_logger()
_RENEWAL = timedelta(days=1)
_RETRY = timedelta(minutes=15)
_CONFIRMING_FETCHES = 3
_FORCE = "Nothing was changed. If the source is right, refresh it with force."


class SubscriptionSync:
    def __init__(
        self,
        db: Database,
        importer: Importer,
        recorder: ReportRecorder,
        vault: Vault,
        settings: IntelSettings,
    ) -> None:
        self._db = db
        self._importer = importer
        self._updater = EvidenceUpdater(db, importer, recorder)
        self._vault = vault
        # A source is a third party, and its pages are held in memory, so its limit is lower.
        limit = min(settings.max_import_bytes, settings.max_subscription_bytes)
        self._settings = msgspec.structs.replace(settings, max_import_bytes=limit)

    async def sync_next(self) -> bool:
        if (subscription := await store.lease_next(self._db, self._db.clock.now())) is None:
            return False
        pause = timedelta(minutes=subscription.interval_minutes)
        try:
            await self._sync(subscription)
            subscription.error = None
        except (Failed, ApiError) as error:
            subscription.error, pause = str(error), min(pause, _RETRY)
            if isinstance(error, Failed):
                pause = max(pause, error.wait)
            logger.warning("a subscription failed", id=subscription.id, cause=subscription.error)
        subscription.checked_at = self._db.clock.now()
        if subscription.error:
            subscription.failures += 1
        else:
            subscription.failures, subscription.succeeded_at = 0, subscription.checked_at
        await store.finish(self._db, subscription, subscription.checked_at + pause)
        return True

    async def _sync(self, subscription: StoredSubscription) -> None:
        clock, settings = self._db.clock, self._settings
        now = clock.now()
        renew = subscription.renewed_at is None or now - subscription.renewed_at >= _RENEWAL
        # After an error, a 304 could mean either the accepted file or the refused one.
        whole = renew or subscription.forced or subscription.edited or bool(subscription.error)
        validators = {} if whole else _validators(subscription)
        url, secret = _credentials(subscription, self._vault)
        copies = EventCopies(self._db, subscription.id)
        with temporary_file() as file:
            body, limit = Body(file, settings), settings.max_import_bytes
            async with download.connect(url, secret, settings, clock, limit) as source:
                fetched = await fetch(source, body, validators, copies, settings)
            if fetched is None:
                return
            # Subscriptions queue as a tenant of their own, so that a long sync does not keep an
            # analyst's import waiting.
            async with self._importer.queue.place("subscriptions"):
                await self._apply(subscription, body, fetched, renew=renew, whole=whole)
        subscription.etag, subscription.last_modified = fetched.etag, fetched.last_modified
        subscription.renewed_at = now if renew else subscription.renewed_at
        subscription.edited = False
        await copies.keep_applied(fetched.events)
        if fetched.unreadable_events:
            raise _incomplete(fetched.unreadable_events, subscription)

    async def _apply(
        self,
        subscription: StoredSubscription,
        body: Body,
        fetched: Fetched,
        *,
        renew: bool,
        whole: bool,
    ) -> None:
        options = decode(subscription.options, ImportOptions)
        options.format = fetched.format or options.format
        # Reset the count of identical shrunken files. It is restored below if this is one more.
        earlier_fetches, subscription.shrunk_fetches = subscription.shrunk_fetches, 0
        if fetched.is_error_notice and not subscription.forced:
            raise Failed(f"The source answered with an error notice. {_FORCE}")
        upload, before = Upload(body.file, options, self._settings), _accepted_shape(subscription)
        fingerprint = await self._fingerprint(body, fetched)
        if not whole and before.covers(fingerprint, self._db.clock.now()):
            return
        survey = await self._survey(upload, body, fetched)
        now = Shape(format=before.format)
        if survey:
            now = Shape.of(survey.result, fetched.kind)
            if fetched.events:  # each is known to be an event, so what is skipped is no notice
                now.skipped, now.causes = 0, []
            now.tlp, now.clear_entries = survey.tlp, survey.received_clear
            now.next_date = survey.next_date
        if not subscription.forced and not fetched.exact:
            if cause := shape.fault(before, now, format_given=options.format is not None):
                raise Failed(f"{cause}. {_FORCE}")
            if shape.has_shrunk(before, now):
                digest = await asyncio.to_thread(contents.digest, upload) if survey else ""
                same = earlier_fetches if digest == subscription.shrunk_digest else 0
                if same + 1 < _CONFIRMING_FETCHES:
                    subscription.shrunk_digest, subscription.shrunk_fetches = digest, same + 1
                    raise Failed(_shrank(before, now, same + 1))
        # If this worker dies halfway, the evidence matches neither file.
        await store.forget_fingerprint(self._db, subscription.id)
        if survey:
            if subscription.edited:
                await self._updater.restate(subscription, upload, survey)
            await self._updater.add(subscription, upload, survey, renew=renew)
        await self._updater.drop_departed(subscription, survey)
        now.fingerprint = fingerprint
        subscription.entries, subscription.shape = now.entries, msgspec.Raw(encode(now))

    async def _fingerprint(self, body: Body, fetched: Fetched) -> str:
        """Of the file, and of the last retraction, which may have taken back what the file says."""
        retracted_at = await revisions.changed_at(self._db, RETRACTIONS)
        return f"{await asyncio.to_thread(body.digest)} {fetched.kind} {retracted_at}"

    async def _survey(self, upload: Upload, body: Body, fetched: Fetched) -> Survey | None:
        """None for a file that is well-formed and empty."""
        try:
            return await self._importer.survey(upload)
        except Invalid as error:
            # A format that was asked for may not be found in an empty file.
            if await asyncio.to_thread(contents.is_empty, body):
                return None
            if error.code != "nothing_to_import":
                raise
            if fetched.events:
                return None
        # The import's own message quotes the file, which may be marked.
        raise Failed(
            "The source's answer holds no indicator, and is not an empty feed. Nothing was "
            "changed. `vedette import --dry-run` on a copy shows why its lines were skipped."
        )


def _credentials(subscription: StoredSubscription, vault: Vault) -> tuple[str, dict[str, str]]:
    """The address, and the secret header if there is one."""
    name, sealed = subscription.header_name, subscription.sealed_header
    value = vault.open(sealed, subscription.id) if sealed else None
    secret = {name: value} if name and value else {}
    return vault.open(subscription.sealed_url, subscription.id), secret


def _validators(subscription: StoredSubscription) -> dict[str, str]:
    held = {"If-None-Match": subscription.etag, "If-Modified-Since": subscription.last_modified}
    return {name: value for name, value in held.items() if value}


def _accepted_shape(subscription: StoredSubscription) -> Shape:
    if subscription.shape is None:
        return Shape(entries=subscription.entries)
    return decode(subscription.shape, Shape)


def _incomplete(events: int, subscription: StoredSubscription) -> Failed:
    error = Failed(
        f"{events:,} of the manifest's events cannot be read, and stay as they were. The others "
        "were applied."
    )
    # An event may be missing for good, and each attempt applies the whole feed again.
    error.wait = timedelta(minutes=subscription.interval_minutes)
    return error


def _shrank(before: Shape, now: Shape, fetches: int) -> str:
    return (
        f"The source shrank from {before.entries:,} to {now.entries:,} entries, so nothing was "
        f"changed. It is accepted once {_CONFIRMING_FETCHES} fetches agree (this was number "
        f"{fetches}), or if you refresh it with force."
    )

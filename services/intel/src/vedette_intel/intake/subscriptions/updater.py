"""Makes a subscription's evidence match the file that was fetched."""

from functools import partial

from msgspec.structs import replace

from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.evidence.retractions import retraction
from vedette_intel.evidence.retractions.store import Target
from vedette_intel.indicators.claims import store as claims
from vedette_intel.indicators.records import store as records
from vedette_intel.intake.imports.importer import Importer
from vedette_intel.intake.imports.survey import Survey
from vedette_intel.intake.imports.upload import Upload
from vedette_intel.intake.subscriptions import store
from vedette_intel.intake.subscriptions.download import Failed
from vedette_intel.intake.subscriptions.store import StoredSubscription
from vedette_intel.model.claim import Claim, Key
from vedette_intel.model.report import Reporter
from vedette_runtime.db.pool import Database


class EvidenceUpdater:
    def __init__(self, db: Database, importer: Importer, recorder: ReportRecorder) -> None:
        self._db = db
        self._importer = importer
        self._claims = recorder.claims

    async def add(
        self, subscription: StoredSubscription, upload: Upload, survey: Survey, *, renew: bool
    ) -> None:
        """Store the file's claims. Without `renew`, an unchanged undated entry keeps its date."""
        own_id, undated = subscription.id, None if renew else survey.now
        reporter = Reporter(own_id, subscription.org_id, "trusted")
        async for chunk in self._importer.chunks(upload, survey, reporter, own_id):
            async with self._db.transaction() as tx:
                if not await store.hold(tx, subscription):
                    raise Failed("It was deleted.")
                await self._claims.add(tx, chunk.stated, chunk.withdrawals, own_id, undated)
                pairs = {(claim.indicator_id, own_id) for _, claim in chunk.stated}
                direct = [each.indicator_id for each in await records.evidence_of(tx, pairs)]
            if direct:
                await self._drop_direct(own_id, direct, survey)

    async def restate(
        self, subscription: StoredSubscription, upload: Upload, survey: Survey
    ) -> None:
        """Replace the stored claims after an edit. `add` would keep the stronger of the two."""
        reporter = Reporter(subscription.id, subscription.org_id, "trusted")
        async for chunk in self._importer.chunks(upload, survey, reporter, subscription.id):
            stated = {claim.key: claim for _, claim in chunk.stated}
            async with self._db.transaction() as tx:
                if not await store.hold(tx, subscription):
                    raise Failed("It was deleted.")
                await claims.lock(tx)
                ids = list({claim.indicator_id for claim in stated.values()})
                await self._claims.change(tx, ids, partial(_restated, stated))

    async def _drop_direct(self, reporter: str, ids: list[str], survey: Survey) -> None:
        """Delete the subscription's direct evidence on values that now have claims.

        Earlier releases stored subscriptions as direct evidence, which has no dates or markings. It
        is purged where the file now marks the value, or it would still reveal it.
        """
        for is_clear in (True, False):
            async with self._db.transaction() as tx:
                some = [each for each in ids if survey.holds(each, 0, "") == is_clear]
                target = Target(None, reporter, None, purge=not is_clear)
                await retraction.take_back(tx, self._claims, target, some)

    async def drop_departed(self, subscription: StoredSubscription, survey: Survey | None) -> None:
        """Retract all that the file no longer holds. With no survey, the source is empty."""
        await retraction.retract(
            self._db,
            self._claims,
            Target(None, subscription.id, None),
            spare=survey.holds if survey else lambda *_: False,
        )


def _restated(stated: dict[Key, Claim], held: Claim) -> Claim:
    new = stated.get(held.key)
    if new is None or (new.modified, new.noted) != (held.modified, held.noted):
        return held  # `add` replaces it, if the file has a newer version
    history = ("added_at", "seen_at", "sightings", "country", "superseded")
    first_seen = min(held.first_seen, new.first_seen)
    return replace(new, first_seen=first_seen, **{name: getattr(held, name) for name in history})

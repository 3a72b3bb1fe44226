"""Makes a subscription's evidence that of a file."""

from vedette_intel.imports.importing import Importer
from vedette_intel.imports.upload import Survey, Upload
from vedette_intel.reports import store as records
from vedette_intel.reports.ledger import Ledger
from vedette_intel.reports.report import Reporter
from vedette_intel.retractions import retracting
from vedette_intel.retractions import store as evidence
from vedette_intel.subscriptions import store
from vedette_intel.subscriptions.download import Failed
from vedette_intel.subscriptions.store import Stored
from vedette_runtime.db.pool import Database
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import ImportOptions


class Applier:
    def __init__(self, db: Database, importer: Importer, ledger: Ledger) -> None:
        self._db = db
        self._importer = importer
        self._ledger = ledger

    async def add(
        self, subscription: Stored, upload: Upload, options: ImportOptions, *, renew: bool
    ) -> None:
        """Without `renew`, an entry that the file has not changed is left as it is."""
        reporter = Reporter(subscription.id, subscription.org_id, "trusted")
        async for reports in self._importer.reports(upload, options, reporter):
            async with self._db.transaction() as tx:
                if not await store.hold(tx, subscription):
                    raise Failed("It was deleted.")
                ids = [indicator_id(report.indicator.value) for report in reports]
                held = (
                    [] if renew else await records.evidence_of(tx, {(i, reporter.id) for i in ids})
                )
                known = {each.indicator_id for each in held}
                if fresh := [r for each, r in zip(ids, reports, strict=True) if each not in known]:
                    await self._ledger.record(tx, fresh)

    async def drop_departed(self, subscription: Stored, survey: Survey | None) -> None:
        """Retract all that the file no longer holds. None is a source that has emptied."""
        target = evidence.Target(None, subscription.id, None)
        await retracting.retract(
            self._db, target, spare=lambda each: bool(survey and survey.holds(each))
        )

"""Reports that a value is harmless. They are shown to analysts, and change no score."""

from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import reader
from vedette_intel.indicators.sightings import store
from vedette_intel.intake import submissions
from vedette_intel.model.report import Report
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Sighted


async def submit(call: Call, report: Report, lookups: Lookups) -> Sighted:
    value = report.indicator.value
    found = await lookups.look_up(report.indicator, call.trusted, reader(call))
    row = store.FalsePositive(
        id=new_id("sig"),
        indicator_id=indicator_id(value),
        at=report.at,
        source=report.source,
        org_id=report.reporter.org_id,
        reporter=report.reporter.id,
        trust=report.reporter.trust,
        tlp=report.tlp,
        context=report.context,
    )
    warnings = ["It stays listed. Retract its evidence, or allowlist it."] if found.listed else []

    async def record(tx: Transaction) -> Sighted:
        submissions.charge_storage(tx, call)
        await store.add_false_positive(tx, row)
        call.audit(tx, "create", "sightings", f"{value}: a false positive", marked=row.tlp > 0)
        return Sighted(row.id, value, found.sightings, 0, warnings)

    return await call.once(Sighted, record)

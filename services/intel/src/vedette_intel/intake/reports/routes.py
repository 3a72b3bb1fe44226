from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_domain.object_limits import object_limit
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.indicators.marked.visibility import ceiling_of
from vedette_intel.intake import submissions
from vedette_intel.model.report import Reporter
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.intel import Submitted, ThreatBatch
from vedette_schema.wire import Success


@post("/api/threats", guards=[requires("reporter")], opt={"rate": "write", "idempotent": True})
async def submit_threats(
    call: NamedDependency[Call],
    data: JSONBody[ThreatBatch],
    recorder: NamedDependency[ReportRecorder],
) -> Success[Submitted]:
    """Report up to 100 indicators, stored whole or not at all. Known ones are merged."""
    reporter, now, limit = Reporter.of(call.caller), call.now, object_limit(call)
    reports = [
        submissions.from_threat(threat, f"threats[{index}]", reporter, now, limit, data.tlp)
        for index, threat in enumerate(data.threats)
    ]

    async def store(tx: Transaction) -> Submitted:
        submissions.charge_storage(tx, call)
        outcome = await recorder.record(tx, reports, ceiling_of(call))
        new, updated = outcome.new, len(reports) - outcome.new
        clear = [each for each, one in zip(outcome.ids, reports, strict=True) if not one.tlp]
        if clear:
            fresh = sum(outcome.changes[each].is_new for each in set(clear))
            call.audit(tx, "create", "threats", f"{fresh} new, {len(clear) - fresh} updated")
        if marked := len(reports) - len(clear):
            call.audit(tx, "create", "threats", f"{marked} marked", marked=True)
        warnings = submissions.warnings(outcome, reporter)
        return Submitted(len(reports), new, updated, outcome.ids, warnings)

    return success(await call.once(Submitted, store))


router = Router("/", tags=["Reports"], route_handlers=[submit_threats])

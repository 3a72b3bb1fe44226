from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_domain.object_limits import object_limit
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.intake.submissions import charge_storage
from vedette_intel.intake.traps import reports
from vedette_intel.intake.traps.visit import understand
from vedette_intel.model.report import Reporter
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.intel import TrapReport, TrapResult
from vedette_schema.wire import Success


@post("/api/trap-intel", guards=[requires("reporter")], opt={"rate": "write", "idempotent": True})
async def report_trap(
    call: NamedDependency[Call],
    data: JSONBody[TrapReport],
    recorder: NamedDependency[ReportRecorder],
) -> Success[TrapResult]:
    """Report an attacker's visit to a honeypot.

    Commands are read from `data.command` of actions that contain "command", and URLs from
    `data.url` of those that contain "download". Only your organisation sees the transcript.
    """
    visit, reporter = understand(data), Reporter.of(call.caller)

    async def store(tx: Transaction) -> TrapResult:
        charge_storage(tx, call)
        call.audit(tx, "create", "trap-intel", f"{visit.attacker.value} at {data.trap_id}")
        return await reports.record(tx, recorder, data, visit, reporter, object_limit(call))

    return success(await call.once(TrapResult, store))


router = Router("/", tags=["Reports"], route_handlers=[report_trap])

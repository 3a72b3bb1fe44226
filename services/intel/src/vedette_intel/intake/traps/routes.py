from vedette_domain.object_limits import object_limit
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.intake.submissions import charge_storage
from vedette_intel.intake.traps import reports
from vedette_intel.intake.traps.visit import understand
from vedette_intel.model.report import Reporter
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.intel import TrapReport, TrapResult

routes = Routes("Reports")


@routes.post("/api/trap-intel", allow="reporter", rate="write", status=201, idempotent=True)
async def report_trap(call: Call, body: TrapReport, recorder: ReportRecorder) -> TrapResult:
    """Report an attacker's visit to a honeypot.

    Commands are read from `data.command` of actions that contain "command", and URLs from
    `data.url` of those that contain "download". Only your organisation sees the transcript.
    """
    visit, reporter = understand(body), Reporter.of(call.caller)

    async def store(tx: Transaction) -> TrapResult:
        charge_storage(tx, call)
        call.audit(tx, "create", "trap-intel", f"{visit.attacker.value} at {body.trap_id}")
        return await reports.record(tx, recorder, body, visit, reporter, object_limit(call))

    return await call.once(TrapResult, store)

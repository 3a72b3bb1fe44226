from vedette_domain.object_limits import object_limit
from vedette_intel.reports.ledger import Ledger
from vedette_intel.reports.report import Reporter
from vedette_intel.reports.submissions import charge_storage
from vedette_intel.traps import reporting
from vedette_intel.traps.visit import understand
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.intel import TrapReport, TrapResult

routes = Routes("Reports")


@routes.post("/api/trap-intel", allow="reporter", rate="write", status=201, idempotent=True)
async def report_trap(call: Call, body: TrapReport, ledger: Ledger) -> TrapResult:
    """Report an attacker's visit to a honeypot.

    Commands are read from `data.command` of actions that contain "command", and URLs from
    `data.url` of those that contain "download". Only your organisation sees the transcript.
    """
    visit, reporter = understand(body), Reporter.of(call.caller)

    async def store(tx: Transaction) -> TrapResult:
        charge_storage(tx, call)
        call.audit(tx, "create", "trap-intel", f"{visit.attacker.value} at {body.trap_id}")
        return await reporting.record(tx, ledger, body, visit, reporter, object_limit(call))

    return await call.once(TrapResult, store)

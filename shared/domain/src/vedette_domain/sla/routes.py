import re

from vedette_domain.sla import reports
from vedette_runtime.errors import Invalid
from vedette_runtime.runtime import Runtime
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.sla import SlaReport
from vedette_schema.wire import Wire

routes = Routes("Service level")
_MONTH = re.compile(r"[1-9][0-9]{3}-(0[1-9]|1[0-2])")


class SlaQuery(Wire):
    month: str | None = None


@routes.get("/api/sla", allow="viewer", rate="list")
async def report_availability(call: Call, query: SlaQuery, runtime: Runtime) -> SlaReport:
    """Report this service's availability in a month (`YYYY-MM`, UTC; by default the present one).

    It needs the tier enterprise.
    """
    call.require_tier("enterprise", "An SLA report")
    month = query.month or f"{call.now:%Y-%m}"
    if not _MONTH.fullmatch(month):
        raise Invalid("month: expected YYYY-MM, such as 2026-03")
    target = runtime.settings.sla_target
    return await reports.report(call.db, runtime.name, month, target, call.now)

import re

from litestar import Router, get
from litestar.di import NamedDependency

from vedette_domain.entitlements import require_tier
from vedette_domain.settings import DomainSettings
from vedette_domain.sla import reports
from vedette_runtime.errors import Invalid
from vedette_runtime.runtime import Runtime
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.sla import SlaReport
from vedette_schema.wire import Success, Wire

_MONTH = re.compile(r"[1-9][0-9]{3}-(0[1-9]|1[0-2])")


class SlaQuery(Wire):
    month: str | None = None


@get(
    "/api/sla",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(SlaQuery)},
)
async def report_availability(
    call: NamedDependency[Call],
    params: NamedDependency[SlaQuery],
    runtime: NamedDependency[Runtime],
) -> Success[SlaReport]:
    """Report this service's availability in a month (`YYYY-MM`, UTC; by default the present one).

    It needs the tier enterprise.
    """
    require_tier(call, "enterprise", "An SLA report")
    month = params.month or f"{call.now:%Y-%m}"
    if not _MONTH.fullmatch(month):
        raise Invalid("month: expected YYYY-MM, such as 2026-03")
    target = runtime.part(DomainSettings).sla_target
    return success(await reports.report(call.db, runtime.name, month, target, call.now))


router = Router("/", tags=["Service level"], route_handlers=[report_availability])

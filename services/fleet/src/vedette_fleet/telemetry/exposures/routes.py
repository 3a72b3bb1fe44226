from litestar import Router, get
from litestar.di import NamedDependency

from vedette_fleet.fields import address_or_range
from vedette_fleet.telemetry.exposures import matcher, store
from vedette_fleet.visibility import cleared_org
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_schema.exposures import Exposure
from vedette_schema.wire import Collection, Timestamp


class ExposureQuery(PagedInOrg):
    since: Timestamp | None = None
    address: str | None = None


@get(
    "/api/exposures",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(ExposureQuery)},
)
async def list_exposures(
    call: NamedDependency[Call], params: NamedDependency[ExposureQuery]
) -> Collection[Exposure]:
    """List the listed indicators that hosts have seen, the latest found first.

    `address` is an address or a range, and finds the listed ones that overlap it.
    """
    address = address_or_range(params.address, "address").value if params.address else None
    org_id = call.scope(params.org_id)
    await matcher.bring_up_to_date(call.db, org_id)
    marked_org = cleared_org(call.caller.credential)
    return await store.page(call.db, org_id, marked_org, params.since, address, params.window)


router = Router("/", tags=["Exposures"], route_handlers=[list_exposures])

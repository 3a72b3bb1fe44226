from vedette_fleet.telemetry.exposures import matcher, store
from vedette_fleet.visibility import cleared_org
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.exposures import Exposure
from vedette_schema.wire import Collection, Timestamp

routes = Routes("Exposures")


class ExposureQuery(PagedInOrg):
    since: Timestamp | None = None


@routes.get("/api/exposures", allow="viewer", rate="list")
async def list_exposures(call: Call, query: ExposureQuery) -> Collection[Exposure]:
    """List the listed indicators that hosts have seen, the latest found first."""
    org_id = call.scope(query.org_id)
    await matcher.bring_up_to_date(call.db, org_id)
    marked_org = cleared_org(call.caller.credential)
    return await store.page(call.db, org_id, marked_org, query.since, query.window)

from vedette_fleet.exposures import store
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
    """List the indicators that hosts saw before they were listed, the latest found first."""
    return await store.page(call.db, call.scope(query.org_id), query.since, query.window)

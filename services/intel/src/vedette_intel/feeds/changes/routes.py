from litestar import Router, get
from litestar.di import NamedDependency

from vedette_intel.feeds.changes import paging
from vedette_intel.feeds.changes.compactor import ChangeCompactor
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Limit
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.feeds import FeedPage, FeedType
from vedette_schema.wire import Success, Timestamp, Wire

_MAX_LIMIT = 5000


class FeedQuery(Wire):
    since: Timestamp | None = None
    cursor: str | None = None
    type: FeedType | None = None
    limit: Limit = 1000


@get(
    "/api/feeds/iocs",
    guards=[requires("feed", feed_keys=True)],
    opt={"rate": "feed"},
    dependencies={"params": provide_query(FeedQuery)},
)
async def change_feed(
    call: NamedDependency[Call],
    params: NamedDependency[FeedQuery],
    compactor: NamedDependency[ChangeCompactor],
) -> Success[FeedPage]:
    """List indicators in the order of their changes, up to 5,000, with those that have left.

    Follow `nextCursor`, which remembers `type` and wins over `since`. 410 means start again.
    """
    if params.cursor:
        cursor = await paging.resume(call.db, params.cursor)
    else:
        cursor = paging.start(params.since, params.type)
    (db, state), limit = await compactor.catch_up_for(call), min(params.limit, _MAX_LIMIT)
    return success(await paging.page(db, state, cursor, limit, call.now, trusted=call.trusted))


router = Router("/", tags=["Feeds"], route_handlers=[change_feed])

from vedette_intel.feeds.changes import paging
from vedette_intel.feeds.changes.compactor import ChangeCompactor
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import Limit
from vedette_runtime.web.routing import Routes
from vedette_schema.feeds import FeedPage, FeedType
from vedette_schema.wire import Timestamp, Wire

routes = Routes("Feeds")
_MAX_LIMIT = 5000


class FeedQuery(Wire):
    since: Timestamp | None = None
    cursor: str | None = None
    type: FeedType | None = None
    limit: Limit = 1000


@routes.get("/api/feeds/iocs", allow="feed", rate="feed", feed=True)
async def change_feed(call: Call, query: FeedQuery, compactor: ChangeCompactor) -> FeedPage:
    """List indicators in the order of their changes, up to 5,000, with those that have left.

    Follow `nextCursor`, which remembers `type` and wins over `since`. 410 means start again.
    """
    if query.cursor:
        cursor = await paging.resume(call.db, query.cursor)
    else:
        cursor = paging.start(query.since, query.type)
    (db, state), limit = await compactor.catch_up_for(call), min(query.limit, _MAX_LIMIT)
    return await paging.page(db, state, cursor, limit, call.now, trusted=call.trusted)

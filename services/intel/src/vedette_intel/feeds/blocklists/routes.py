from collections.abc import Awaitable, Callable

from vedette_intel.feeds.blocklists.lists import Blocklists
from vedette_intel.feeds.blocklists.store import Selection
from vedette_intel.feeds.blocklists.variants import KINDS, FormatName, Variant
from vedette_intel.indicators.marked.visibility import FEEDS, View, reader
from vedette_intel.model import reputation
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import Limit
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category
from vedette_schema.wire import Percent, Wire

routes = Routes("Blocklists")


class BlocklistQuery(Wire):
    # Despite the first one's name, both give the highest reputation to include.
    min_reputation: Percent = reputation.LISTED
    max_reputation: Percent | None = None
    category: Category | None = None
    limit: Limit | None = None
    comments: bool = True
    format: FormatName = "plain"
    scheme: bool = True


def _handler(kind: IndicatorType) -> Callable[..., Awaitable[Reply]]:
    async def blocklist(call: Call, query: BlocklistQuery, lists: Blocklists) -> Reply:
        """List the active entries with a reputation of `minReputation` or less, worst first."""
        threshold = query.min_reputation if query.max_reputation is None else query.max_reputation
        selection = Selection(kind, int(threshold), query.category)
        view = db if isinstance(db := reader(call, FEEDS), View) else None
        variant = Variant(selection, query.limit, query.comments, query.format, query.scheme, view)
        document = await lists.get(variant, call)
        return document.reply(call.headers)

    blocklist.__name__ = f"{kind}_blocklist"
    return blocklist


for _kind in KINDS:
    routes.get(
        f"/api/feeds/{_kind}-blocklist",
        allow="feed",
        rate="feed",
        community=True,
        feed=True,
        queued=False,
        produces="text/plain",
    )(_handler(_kind))

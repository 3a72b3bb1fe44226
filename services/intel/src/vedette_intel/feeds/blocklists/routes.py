from litestar import Response, Router, get
from litestar.di import NamedDependency
from litestar.handlers import HTTPRouteHandler

from vedette_domain.documents import UNCHANGED
from vedette_intel.feeds.blocklists.lists import Blocklists
from vedette_intel.feeds.blocklists.store import Selection
from vedette_intel.feeds.blocklists.variants import KINDS, FormatName, Variant
from vedette_intel.indicators.marked.visibility import FEEDS, View, reader
from vedette_intel.model import reputation
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Limit
from vedette_runtime.web.requests import provide_query
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category
from vedette_schema.wire import Percent, Wire


class BlocklistQuery(Wire):
    # Despite the first one's name, both give the highest reputation to include.
    min_reputation: Percent = reputation.LISTED
    max_reputation: Percent | None = None
    category: Category | None = None
    limit: Limit | None = None
    comments: bool = True
    format: FormatName = "plain"
    scheme: bool = True


def _route(kind: IndicatorType) -> HTTPRouteHandler:
    @get(
        f"/api/feeds/{kind}-blocklist",
        guards=[requires("feed", community=True, feed_keys=True)],
        opt={"rate": "feed", "queued": False, "hot": True},
        dependencies={"params": provide_query(BlocklistQuery)},
        media_type="text/plain",
        operation_id=f"{kind}_blocklist",
        responses=UNCHANGED,
    )
    async def blocklist(
        call: NamedDependency[Call],
        params: NamedDependency[BlocklistQuery],
        lists: NamedDependency[Blocklists],
    ) -> Response[bytes]:
        """List the active entries with a reputation of `minReputation` or less, worst first.

        `maxReputation` is a clearer name for the same. `scheme=false` leaves it off URLs. `hosts`,
        `adblock` and `dnsmasq` hold only domains, `nftables` addresses, and `rpz` either.
        `suricata` holds no URLs.
        """
        threshold = (
            params.min_reputation if params.max_reputation is None else params.max_reputation
        )
        selection = Selection(kind, int(threshold), params.category)
        view = db if isinstance(db := reader(call, FEEDS), View) else None
        variant = Variant(
            selection, params.limit, params.comments, params.format, params.scheme, view
        )
        return (await lists.get(variant, call)).response(call.headers)

    return blocklist


router = Router("/", tags=["Blocklists"], route_handlers=[_route(kind) for kind in KINDS])

from typing import ClassVar

from litestar import Router, get, patch
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.entitlements import require_trust
from vedette_intel.campaigns import description, store, views
from vedette_intel.campaigns.correlation import membership
from vedette_intel.campaigns.correlation import store as correlation
from vedette_intel.indicators.marked.visibility import reader
from vedette_runtime.errors import Conflict
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Limit, Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.campaigns import (
    Campaign,
    CampaignChange,
    CampaignDetail,
    CampaignStats,
    CampaignStatus,
)
from vedette_schema.wire import Collection, Success, Timestamp


class CampaignQuery(Paged):
    MAX_LIMIT: ClassVar[int] = 100

    limit: Limit = 20
    status: CampaignStatus | None = None
    since: Timestamp | None = None
    q: str | None = None


@get(
    "/api/campaigns",
    guards=[requires("viewer", community=True)],
    opt={"rate": "list"},
    dependencies={"params": provide_query(CampaignQuery)},
)
async def list_campaigns(
    call: NamedDependency[Call], params: NamedDependency[CampaignQuery]
) -> Collection[Campaign]:
    """List campaigns, the most recently active first, up to 100 a page.

    `q` is any part of a name, in any case.
    """
    now = call.now
    page = await store.page(reader(call), params.status, params.since, params.q, now, params.window)
    return params.window.of(
        [description.summary(each, now) for each in page.data], page.pagination.total
    )


@get("/api/campaigns/stats", guards=[requires("viewer", community=True)], opt={"rate": "list"})
async def campaign_stats(call: NamedDependency[Call]) -> Success[CampaignStats]:
    """Count campaigns by status, severity and technique."""
    return success(await views.stats(reader(call), call.now))


@get("/api/campaigns/{id:str}", guards=[requires("viewer", community=True)], opt={"rate": "list"})
async def get_campaign(call: NamedDependency[Call], id: FromPath[str]) -> Success[CampaignDetail]:
    """Show a campaign, and why its members belong together."""
    return success(await _detail(call, id))


@patch("/api/campaigns/{id:str}", guards=[requires("analyst")], opt={"rate": "write"})
async def change_campaign(
    call: NamedDependency[Call], id: FromPath[str], data: JSONBody[CampaignChange]
) -> Success[CampaignDetail]:
    """Rename or describe a campaign. Reports under an earlier name still join it."""
    require_trust(call, "change a campaign")
    if (await views.find(reader(call), id)).tlp:
        raise Conflict("Marked evidence names this campaign, and only that evidence can change it.")
    async with call.db.transaction() as tx:
        await correlation.lock(tx)
        campaign = await views.find(tx, id)
        if data.name:
            alias = membership.name_alias(data.name)
            if (await correlation.aliased(tx, [alias])).get(alias, campaign.id) != campaign.id:
                raise Conflict("name: another campaign has it")
            await correlation.add_alias(tx, alias, campaign.id)
            campaign.name, campaign.renamed = data.name.strip(), True
        if data.description is not None:
            campaign.description = data.description
        await membership.save(tx, campaign)
        call.audit(tx, "update", "campaigns", f"{campaign.id}: {campaign.name}")
    return success(await _detail(call, campaign.id))


async def _detail(call: Call, id: str) -> CampaignDetail:
    reader_org = call.scope() if call.who and call.who.may("viewer") else ""
    db = reader(call)
    return await views.detail(db, await views.find(db, id), reader_org, call.now)


router = Router(
    "/",
    tags=["Campaigns"],
    route_handlers=[list_campaigns, campaign_stats, get_campaign, change_campaign],
)

from typing import ClassVar

from vedette_intel.campaigns import description, store, views
from vedette_intel.campaigns.correlation import membership
from vedette_intel.campaigns.correlation import store as correlation
from vedette_intel.indicators.marked.visibility import reader
from vedette_runtime.errors import Conflict
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import Limit, Paged
from vedette_runtime.web.routing import Routes
from vedette_schema.campaigns import (
    Campaign,
    CampaignChange,
    CampaignDetail,
    CampaignStats,
    CampaignStatus,
)
from vedette_schema.wire import Collection, Timestamp

routes = Routes("Campaigns")


class CampaignQuery(Paged):
    MAX_LIMIT: ClassVar[int] = 100

    limit: Limit = 20
    status: CampaignStatus | None = None
    since: Timestamp | None = None


@routes.get("/api/campaigns", allow="viewer", rate="list", community=True)
async def list_campaigns(call: Call, query: CampaignQuery) -> Collection[Campaign]:
    """List campaigns, the most recently active first, up to 100 a page."""
    now = call.now
    page = await store.page(reader(call), query.status, query.since, now, query.window)
    return query.window.of(
        [description.summary(each, now) for each in page.data], page.pagination.total
    )


@routes.get("/api/campaigns/stats", allow="viewer", rate="list", community=True)
async def campaign_stats(call: Call) -> CampaignStats:
    """Count campaigns by status, severity and technique."""
    return await views.stats(reader(call), call.now)


@routes.get("/api/campaigns/{id}", allow="viewer", rate="list", community=True)
async def get_campaign(call: Call, id: str) -> CampaignDetail:
    """Show a campaign, and why its members belong together."""
    reader_org = call.scope() if call.who and call.who.may("viewer") else ""
    return await views.detail(
        reader(call), await views.find(reader(call), id), reader_org, call.now
    )


@routes.patch("/api/campaigns/{id}", allow="analyst", rate="write")
async def change_campaign(call: Call, id: str, body: CampaignChange) -> CampaignDetail:
    """Rename or describe a campaign. Reports under an earlier name still join it."""
    call.require_trust("change a campaign")
    if (await views.find(reader(call), id)).tlp:
        raise Conflict("Marked evidence names this campaign, and only that evidence can change it.")
    async with call.db.transaction() as tx:
        await correlation.lock(tx)
        campaign = await views.find(tx, id)
        if body.name:
            alias = membership.name_alias(body.name)
            if (await correlation.aliased(tx, [alias])).get(alias, campaign.id) != campaign.id:
                raise Conflict("name: another campaign has it")
            await correlation.add_alias(tx, alias, campaign.id)
            campaign.name, campaign.renamed = body.name.strip(), True
        if body.description is not None:
            campaign.description = body.description
        await membership.save(tx, campaign)
        call.audit(tx, "update", "campaigns", f"{campaign.id}: {campaign.name}")
    return await get_campaign(call, campaign.id)

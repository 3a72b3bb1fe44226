"""Gathers a campaign's detail, the statistics of all, and fleet's snapshot."""

from msgspec.structs import asdict

from vedette_intel.campaigns import description, store
from vedette_intel.campaigns.correlation import store as correlation
from vedette_intel.campaigns.correlation.store import Campaign
from vedette_intel.reference.attack import technique
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import NotFound
from vedette_schema import campaigns as wire
from vedette_schema.events import CampaignsChanged, Event, MembersChanged
from vedette_schema.wire import SEVERITIES, Timestamp

_TOP_TECHNIQUES = 10


async def find(db: Queries, campaign_id: str) -> Campaign:
    """Find a campaign. The id of one that was merged leads to the one that absorbed it."""
    current = (await correlation.aliased(db, [campaign_id])).get(campaign_id, campaign_id)
    if campaign := (await correlation.campaigns(db, [current])).get(current):
        return campaign
    raise NotFound("No such campaign.")


async def detail(
    db: Queries, campaign: Campaign, reader_org: str | None, now: Timestamp
) -> wire.CampaignDetail:
    async def top(kind: str) -> list[wire.TopIoc]:
        members = await store.top_members(db, campaign.id, kind)
        return [
            wire.TopIoc(each.value, each.sightings, each.reputation_at(now)) for each in members
        ]

    by_type = dict.fromkeys(["ip", "domain", "hash", "url"], 0)
    by_type |= await store.member_types(db, campaign.id)
    reasons = description.reasons(
        campaign, await correlation.traits_of(db, campaign.id), reader_org
    )
    sources = list(await store.member_countries(db, campaign.id))
    return wire.CampaignDetail(
        **asdict(description.summary(campaign, now)),
        description=description.text(campaign, reasons),
        reasons=reasons,
        iocs=wire.CampaignIocs(
            sum(by_type.values()), by_type, await top("ip"), await top("domain")
        ),
        timeline=description.timeline(campaign, await store.joined_by_day(db, campaign.id)),
        geography=wire.Geography(sources, sorted(campaign.facts.targets)),
        recommendations=description.recommendations(campaign, by_type),
    )


async def stats(db: Queries, now: Timestamp) -> wire.CampaignStats:
    statuses, totals = await store.by_status(db, now), await store.totals(db)
    count, techniques = sum(statuses.values()), await store.by_technique(db)
    return wire.CampaignStats(
        total_campaigns=count,
        active_campaigns=statuses.get("active", 0),
        dormant_campaigns=statuses.get("dormant", 0),
        resolved_campaigns=statuses.get("resolved", 0),
        by_severity={**dict.fromkeys(SEVERITIES, 0), **await store.by_severity(db)},
        top_mitre_techniques=[
            wire.TopTechnique(each, technique(each).name, campaigns)
            for each, campaigns in list(techniques.items())[:_TOP_TECHNIQUES]
        ],
        avg_iocs_per_campaign=round(totals.members / count, 1) if count else 0,
        total_affected_orgs=totals.orgs,
    )


async def snapshot_campaigns(db: Queries, after: str) -> tuple[Event, str] | None:
    page = await store.states_after(db, after)
    return (CampaignsChanged(page), page[-1].id) if page else None


async def snapshot_members(db: Queries, after: str) -> tuple[Event, str] | None:
    campaign_id, _, indicator_id = after.partition(" ")
    if page := await store.memberships_after(db, campaign_id, indicator_id):
        return MembersChanged(joined=page), f"{page[-1].campaign_id} {page[-1].indicator_id}"
    return None

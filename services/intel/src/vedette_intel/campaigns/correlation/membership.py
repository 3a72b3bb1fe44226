"""Changes a campaign and its members, and tells fleet. The caller holds `store.lock`."""

import msgspec

from vedette_domain.event_chunks import chunks
from vedette_intel.campaigns.correlation import store
from vedette_intel.campaigns.correlation.store import Campaign, Member
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import (
    CampaignEnded,
    CampaignsChanged,
    CampaignState,
    MembersChanged,
    Membership,
)


def name_alias(name: str) -> str:
    return "name " + " ".join(name.casefold().split())


async def save(tx: Transaction, campaign: Campaign) -> None:
    await store.save(tx, campaign)
    state = CampaignState(campaign.id, campaign.name, campaign.facts.last_activity)
    tx.emit(CampaignsChanged([state]))


async def admit(tx: Transaction, campaign: Campaign, members: list[Member]) -> None:
    joined = await store.add_members(tx, members)
    for chunk in chunks(_count(campaign, joined, 1)):
        tx.emit(MembersChanged(joined=chunk))


async def expel(tx: Transaction, campaign: Campaign, indicator_ids: list[str]) -> None:
    left = await store.remove_members(tx, campaign.id, indicator_ids)
    for chunk in chunks(_count(campaign, left, -1)):
        tx.emit(MembersChanged(left=chunk))


async def merge(tx: Transaction, heir: Campaign, other: Campaign) -> None:
    """Merge `other` into `heir`. Its id still resolves, and an analyst's edits are kept."""
    members = await store.members_of(tx, other.id)
    moved = [msgspec.structs.replace(each, campaign_id=heir.id) for each in members]
    _count(heir, await store.add_members(tx, moved), 1)
    for origin, facts in other.parts.items():
        heir.learn(facts, origin)
    heir.description = heir.description or other.description
    if other.renamed and not heir.renamed:
        heir.name, heir.renamed = other.name, True
    await store.delete(tx, other.id, heir.id)
    await store.add_alias(tx, other.id, heir.id)
    tx.emit(CampaignEnded(other.id, heir.id))


async def save_or_dissolve(tx: Transaction, campaign: Campaign) -> None:
    """Save a campaign, or delete it if it has no members.

    It stays while any members are only set aside as protected, so that its id and an analyst's
    edits are still there when they return.
    """
    if campaign.members or await store.has_shelved_members(tx, campaign.id):
        await save(tx, campaign)
    else:
        await store.delete(tx, campaign.id, None)
        tx.emit(CampaignEnded(campaign.id, None))


def _count(campaign: Campaign, members: list[Member], sign: int) -> list[Membership]:
    campaign.members += sign * len(members)
    campaign.attackers += sign * sum(each.type == "ip" for each in members)
    return [Membership(each.campaign_id, each.indicator_id) for each in members]

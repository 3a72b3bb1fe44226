"""Found campaigns: three or more attackers who showed the same trait on honeypots."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Sequence

from vedette_intel.campaigns.correlation import membership, store
from vedette_intel.campaigns.correlation.facts import (
    ATTACKERS_FOR_A_CAMPAIGN,
    Facts,
    Trait,
    found_name,
    found_severity,
)
from vedette_intel.campaigns.correlation.store import Campaign, KnownTrait, Member
from vedette_intel.model.report import Reporter
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.ids import new_id

_MAX_TRAITS = 16
_INDICATOR_TYPES = {"payload": "hash", "url": "url"}

campaign_of = store.latest_campaign


async def correlate(
    tx: Transaction, attacker_id: str, reporter: Reporter, traits: list[Trait], facts: Facts
) -> None:
    """Record the traits of one honeypot session, and create, join or merge campaigns."""
    await store.lock(tx)
    known = await _note(tx, attacker_id, reporter, traits[:_MAX_TRAITS], facts)
    campaigns = await store.campaigns(tx, [each.campaign_id for each in known if each.campaign_id])
    for trait in known:
        if trait.campaign_id is None and trait.attackers >= ATTACKERS_FOR_A_CAMPAIGN:
            campaign = await _home_for(tx, trait, known, campaigns)
            await _attach(tx, campaign, trait)
    await store.save_traits(tx, known)
    for campaign in await _merge_linked(tx, known, campaigns):
        campaign.learn(facts)
        await membership.admit(
            tx, campaign, [Member(campaign.id, attacker_id, "ip", facts.first_seen)]
        )
        await _describe(tx, campaign)


async def _note(
    tx: Transaction, attacker_id: str, reporter: Reporter, traits: list[Trait], facts: Facts
) -> list[KnownTrait]:
    ids = sorted(trait.id for trait in traits)
    visit = hashlib.sha256(" ".join(ids).encode()).hexdigest()[:16]
    first_time = await store.show(tx, ids, attacker_id, visit, reporter.id, facts.first_seen)
    stored, known = await store.traits(tx, ids), []
    for trait in traits:
        each = stored.get(trait.id) or KnownTrait(
            id=trait.id,
            kind=trait.kind,
            value=trait.value,
            sample=trait.sample,
            sample_org=reporter.org_id,
            facts=facts,
        )
        each.facts |= facts
        each.attackers += trait.id in first_time
        known.append(each)
    return known


async def _home_for(
    tx: Transaction, trait: KnownTrait, known: list[KnownTrait], campaigns: dict[str, Campaign]
) -> Campaign:
    """The campaign for a trait: an existing one that it would merge with anyway, or a new one."""
    for campaign_id, siblings in _by_campaign(known).items():
        if await store.shown_together(tx, [trait.id], siblings, ATTACKERS_FOR_A_CAMPAIGN):
            return campaigns[campaign_id]
    campaign = Campaign(
        id=new_id("camp"), origin="found", name="", severity="high", facts=trait.facts
    )
    await store.save(tx, campaign)
    campaigns[campaign.id] = campaign
    return campaign


async def _attach(tx: Transaction, campaign: Campaign, trait: KnownTrait) -> None:
    trait.campaign_id = campaign.id
    campaign.learn(trait.facts)
    members = await store.showing(tx, [trait.id], campaign.id)
    if kind := _INDICATOR_TYPES.get(trait.kind):
        members.append(Member(campaign.id, trait.id, kind, trait.facts.first_seen))
    await membership.admit(tx, campaign, members)


async def _merge_linked(
    tx: Transaction, known: list[KnownTrait], campaigns: dict[str, Campaign]
) -> list[Campaign]:
    """Merge the campaigns whose traits three attackers showed together. Returns those left."""
    traits = _by_campaign(known)
    heirs = {campaign_id: campaigns[campaign_id] for campaign_id in traits}
    for one, other in itertools.combinations(traits, 2):
        if heirs[one] is not heirs[other] and await store.shown_together(
            tx, traits[one], traits[other], ATTACKERS_FOR_A_CAMPAIGN
        ):
            older, younger = sorted([heirs[one], heirs[other]], key=lambda each: each.number)
            await membership.merge(tx, older, younger)
            heirs = {key: older if heir is younger else heir for key, heir in heirs.items()}
    return list({heir.id: heir for heir in heirs.values()}.values())


def _by_campaign(known: list[KnownTrait]) -> dict[str, list[str]]:
    grouped: defaultdict[str, list[str]] = defaultdict(list)
    for trait in known:
        if trait.campaign_id:
            grouped[trait.campaign_id].append(trait.id)
    return grouped


async def _describe(tx: Transaction, campaign: Campaign) -> None:
    traits = [each.trait for each in await store.traits_of(tx, campaign.id)]
    if not campaign.renamed:
        campaign.name = found_name(traits, campaign.facts.tags)
    campaign.severity = found_severity(traits, campaign.facts.tags, campaign.attackers)
    await membership.save(tx, campaign)


async def set_aside(tx: Transaction, spared_ids: list[str]) -> None:
    """Take protected indicators out of their campaigns, until `restore`."""
    await store.lock(tx)
    await store.shelve(tx, spared_ids)
    await retract(tx, [(each, None) for each in spared_ids], [])


async def restore(tx: Transaction, spared_ids: list[str]) -> None:
    await store.lock(tx)
    known = await store.unshelve(tx, spared_ids)
    campaigns = await store.campaigns(tx, [each.campaign_id for each in known if each.campaign_id])
    for trait in known:
        if trait.campaign_id:
            await _attach(tx, campaigns[trait.campaign_id], trait)
        elif trait.attackers >= ATTACKERS_FOR_A_CAMPAIGN:
            await _attach(tx, await _home_for(tx, trait, known, campaigns), trait)
    await store.save_traits(tx, known)
    for campaign in campaigns.values():
        await _describe(tx, campaign)


async def retract(
    tx: Transaction, pairs: Sequence[tuple[str, str | None]], unreported: list[str]
) -> None:
    """Remove the traits reported by these pairs of indicator and reporter (None for any reporter).

    `unreported` are the indicators that have only community evidence left. They leave their
    campaigns.
    """
    await store.lock(tx)
    recounted = await store.unshow(tx, pairs)
    weakened = {each.campaign_id for each in recounted if each.campaign_id}
    for trait in recounted:
        if trait.attackers < ATTACKERS_FOR_A_CAMPAIGN:
            trait.campaign_id = None
    await store.save_traits(tx, recounted)
    ids = weakened | {each.campaign_id for each in await store.memberships(tx, unreported)}
    for campaign in (await store.campaigns(tx, list(ids))).values():
        traits = [each.id for each in await store.traits_of(tx, campaign.id)]
        leaving = set(unreported)
        if campaign.id in weakened:
            showing = await store.showing(tx, traits, campaign.id)
            members = {each.indicator_id for each in await store.members_of(tx, campaign.id)}
            leaving |= members - {each.indicator_id for each in showing} - set(traits)
        await membership.expel(tx, campaign, list(leaving))
        await (_describe if campaign.members and traits else membership.save_or_dissolve)(
            tx, campaign
        )

"""Campaigns that trusted reporters name, and the activity of every campaign's members."""

from collections import defaultdict
from functools import reduce
from operator import or_

import msgspec

from vedette_intel.campaigns.correlation import membership, store
from vedette_intel.campaigns.correlation.facts import Facts
from vedette_intel.campaigns.correlation.store import Campaign, Member
from vedette_intel.indicators.claims import store as claims
from vedette_intel.indicators.records import store as records
from vedette_intel.model import metadata
from vedette_intel.model.change import Change
from vedette_intel.model.claim import Claim
from vedette_intel.model.record import Evidence, Record
from vedette_intel.model.report import Report
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.ids import new_id


class _Observation(msgspec.Struct, gc=False):
    """Facts about an indicator, for the campaigns in `names` or else for those that it is in."""

    member: Record
    names: list[str]
    facts: Facts
    origin: str = ""
    is_news: bool = True


async def observe(tx: Transaction, reported: list[tuple[Change, list[Report]]]) -> None:
    """Update campaigns from direct reports, ignoring the community's and protected values."""
    observations = []
    for change, reports in reported:
        for report in reports:
            if report.reporter.trust == "trusted" and "campaign" in report.metadata:
                names = metadata.campaigns(report.metadata)
                facts, is_news = Facts.of(report), bool(change.sighted)
                observations += [_Observation(change.after, names, facts, is_news=is_news)] * bool(
                    names
                )
        # A report with no weight must not keep a campaign active.
        for report in change.sighted if change.before else ():
            if report.weight and report.reporter.trust != "community":
                facts = Facts.of_activity(report.at, report.reporter.org_id)
                observations.append(_Observation(change.after, [], facts))
    await _apply(tx, observations)


async def follow(tx: Transaction, revised: list[tuple[Change, list[Claim], list[Claim]]]) -> None:
    """Update campaigns from changed claims. Each item has the claims before and after."""
    observations, lost, upheld = [], [], []
    for change, before, after in revised:
        if not before and not change.before and not any(each.campaigns for each in after):
            continue
        counted = {each.key: each for each in before if each.counts}
        for claim in (each for each in after if each.counts):
            earlier = counted.get(claim.key)
            # An import that repeats its earlier claim must not keep a campaign active.
            if claim.campaigns and not (earlier and earlier.campaigns == claim.campaigns):
                facts = Facts.of_claim(claim)
                observations.append(
                    _Observation(change.after, claim.campaigns, facts, claim.origin)
                )
            elif change.before and not earlier and claim.sightings:
                facts = Facts.of_activity(claim.at, claim.org_id)
                observations.append(_Observation(change.after, [], facts, claim.origin))
        names = {name for each in after if each.counts for name in each.campaigns or ()}
        if gone := [c.evidence for c in counted.values() if not names >= set(c.campaigns or ())]:
            lost += gone
            upheld += [each.evidence for each in after if each.counts]
    await _apply(tx, observations)
    if lost:
        direct = await records.evidence_on(tx, [each.indicator_id for each in lost])
        await retract(tx, lost, upheld + direct)


async def set_aside(tx: Transaction, spared_ids: list[str]) -> None:
    """Take protected values out of their campaigns, until `rejoin`."""
    await store.lock(tx)
    ids = {each.campaign_id for each in await store.memberships(tx, spared_ids)}
    for campaign in (await store.campaigns(tx, list(ids))).values():
        if campaign.origin == "named":  # a found one may merge or dissolve meanwhile
            await store.shelve_members(tx, campaign.id, spared_ids)
        await membership.expel(tx, campaign, spared_ids)
        await membership.save_or_dissolve(tx, campaign)


async def rejoin(tx: Transaction, members: dict[str, Record]) -> None:
    """Put values that are no longer protected in the campaigns that were named for them."""
    await store.lock(tx)
    shelved = await store.unshelve_members(tx, list(members))
    for campaign in (await store.campaigns(tx, [each.campaign_id for each in shelved])).values():
        await membership.admit(tx, campaign, [m for m in shelved if m.campaign_id == campaign.id])
        await membership.save(tx, campaign)
    observations = [
        _Observation(members[each.indicator_id], each.campaigns, Facts.of_claim(each), each.origin)
        for each in await claims.on(tx, list(members), marked=False)
        if each.campaigns and each.counts
    ]
    for each in await records.evidence_on(tx, list(members)):
        if each.campaigns:
            facts = Facts(each.at, each.at, "medium", frozenset([each.org_id]))
            observations.append(
                _Observation(members[each.indicator_id], each.campaigns, facts, is_news=False)
            )
    await _apply(tx, observations)


async def _apply(tx: Transaction, observations: list[_Observation]) -> None:
    namings = [each for each in observations if each.names and not each.member.protection]
    activity: defaultdict[str, list[_Observation]] = defaultdict(list)
    for each in observations:
        if not each.names and not each.member.protection:
            activity[each.member.id].append(each)
    if not namings and not (activity and await store.memberships(tx, list(activity))):
        return
    await store.lock(tx)
    memberships = await store.memberships(tx, list(activity))
    aliases = {membership.name_alias(name) for each in namings for name in each.names}
    by_alias = await store.aliased(tx, list(aliases))
    touched = await store.campaigns(tx, [*by_alias.values(), *(m.campaign_id for m in memberships)])
    for member in memberships:
        campaign = touched[member.campaign_id]
        for observation in activity[member.indicator_id]:
            start = max(observation.facts.first_seen, campaign.facts.first_seen)
            campaign.learn(
                msgspec.structs.replace(observation.facts, first_seen=start), observation.origin
            )
    await _join(tx, namings, by_alias, touched)
    for campaign in touched.values():
        await membership.save(tx, campaign)


async def _join(
    tx: Transaction,
    namings: list[_Observation],
    by_alias: dict[str, str],
    touched: dict[str, Campaign],
) -> None:
    joining: defaultdict[str, list[Member]] = defaultdict(list)
    for observation, name in ((each, said) for each in namings for said in each.names):
        alias, facts = membership.name_alias(name), observation.facts
        if alias not in by_alias:
            campaign = Campaign(
                id=new_id("camp"), origin="named", name=name, severity=facts.severity, facts=facts
            )
            campaign.learn(facts, observation.origin)
            by_alias[alias], touched[campaign.id] = campaign.id, campaign
            await store.save(tx, campaign)
            await store.add_alias(tx, alias, campaign.id)
        campaign = touched[by_alias[alias]]
        if observation.is_news:
            campaign.learn(facts, observation.origin)
        if campaign.origin == "named":
            campaign.severity = campaign.facts.severity
        joining[campaign.id].append(
            Member(campaign.id, observation.member.id, observation.member.type, facts.first_seen)
        )
    for campaign_id, members in joining.items():
        await membership.admit(tx, touched[campaign_id], members)


async def forget(tx: Transaction, origin: str) -> None:
    """Remove a deleted import's or subscription's facts from the campaigns that remain."""
    await store.lock(tx)
    for campaign in (await store.campaigns(tx, await store.with_part(tx, origin))).values():
        del campaign.parts[origin]
        if campaign.parts:
            campaign.facts = reduce(or_, campaign.parts.values())
        if campaign.origin == "named":
            campaign.severity = campaign.facts.severity
        await membership.save(tx, campaign)


async def retract(tx: Transaction, deleted: list[Evidence], remaining: list[Evidence]) -> None:
    """Take indicators out of the campaigns that only the deleted evidence named them in."""

    def namings(evidence: list[Evidence]) -> set[tuple[str, str]]:
        return {
            (membership.name_alias(n), e.indicator_id) for e in evidence for n in e.campaigns or ()
        }

    if not (withdrawn := namings(deleted)):
        return
    await store.lock(tx)
    upheld = namings(remaining)
    ids = await store.aliased(tx, [alias for alias, _ in withdrawn | upheld])
    gone, kept = (
        {(ids.get(alias), each) for alias, each in pairs} for pairs in (withdrawn, upheld)
    )
    for campaign in (await store.campaigns(tx, list(set(ids.values())))).values():
        leaving = [each for at, each in gone - kept if at == campaign.id]
        await membership.expel(tx, campaign, leaving)
        await store.unshelve_members(tx, leaving, campaign.id)
        await membership.save_or_dissolve(tx, campaign)

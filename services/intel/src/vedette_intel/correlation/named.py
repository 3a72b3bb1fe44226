"""Campaigns that trusted reporters name, and the activity of every campaign's members."""

from collections import defaultdict
from functools import reduce
from operator import or_

import msgspec

from vedette_intel.claims import store as claims
from vedette_intel.claims.claim import Claim
from vedette_intel.correlation import roster, store
from vedette_intel.correlation.facts import Facts
from vedette_intel.correlation.store import Campaign, Member
from vedette_intel.indicators.record import Evidence, Record
from vedette_intel.reports import metadata
from vedette_intel.reports import store as records
from vedette_intel.reports.merging import Change
from vedette_intel.reports.report import Report
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.ids import new_id


class _Word(msgspec.Struct, gc=False):
    """Facts on a member. With no names, they are for the campaigns that it is in."""

    member: Record
    names: list[str]
    facts: Facts
    origin: str = ""
    is_news: bool = True


async def observe(tx: Transaction, reported: list[tuple[Change, list[Report]]]) -> None:
    """The community shapes no campaign, and a protected value joins none."""
    words = []
    for change, reports in reported:
        for report in reports:
            if report.reporter.trust == "trusted" and "campaign" in report.metadata:
                names = metadata.campaigns(report.metadata)
                facts, is_news = Facts.of(report), bool(change.sighted)
                words += [_Word(change.after, names, facts, is_news=is_news)] * bool(names)
        # A report of no weight is no sign of life.
        for report in change.sighted if change.before else ():
            if report.weight and report.reporter.trust != "community":
                facts = Facts.of_activity(report.at, report.reporter.org_id)
                words.append(_Word(change.after, [], facts))
    await _hear(tx, words)


async def follow(tx: Transaction, revised: list[tuple[Change, list[Claim], list[Claim]]]) -> None:
    """Take in a change of claims, given as those before and after."""
    words, lost, upheld = [], [], []
    for change, before, after in revised:
        if not before and not change.before and not any(each.campaigns for each in after):
            continue
        counted = {each.key: each for each in before if each.counts}
        for claim in (each for each in after if each.counts):
            earlier = counted.get(claim.key)
            # An import that repeats itself is no sign of life.
            if claim.campaigns and not (earlier and earlier.campaigns == claim.campaigns):
                facts = Facts.of_claim(claim)
                words.append(_Word(change.after, claim.campaigns, facts, claim.origin))
            elif change.before and not earlier and claim.sightings:
                facts = Facts.of_activity(claim.at, claim.org_id)
                words.append(_Word(change.after, [], facts, claim.origin))
        names = {name for each in after if each.counts for name in each.campaigns or ()}
        if gone := [c.evidence for c in counted.values() if not names >= set(c.campaigns or ())]:
            lost += gone
            upheld += [each.evidence for each in after if each.counts]
    await _hear(tx, words)
    if lost:
        direct = await records.evidence_on(tx, [each.indicator_id for each in lost])
        await retract(tx, lost, upheld + direct)


async def set_aside(tx: Transaction, spared_ids: list[str]) -> None:
    """Take protected values out of the campaigns that were named for them, until `rejoin`."""
    await store.lock(tx)
    ids = {each.campaign_id for each in await store.memberships(tx, spared_ids)}
    for campaign in (await store.campaigns(tx, list(ids))).values():
        if campaign.origin == "named":  # a found one may merge or dissolve meanwhile
            await store.shelve_members(tx, campaign.id, spared_ids)
        await roster.expel(tx, campaign, spared_ids)
        await roster.save_or_dissolve(tx, campaign)


async def rejoin(tx: Transaction, members: dict[str, Record]) -> None:
    """Put values that are no longer protected in the campaigns that were named for them."""
    await store.lock(tx)
    shelved = await store.unshelve_members(tx, list(members))
    for campaign in (await store.campaigns(tx, [each.campaign_id for each in shelved])).values():
        await roster.admit(tx, campaign, [m for m in shelved if m.campaign_id == campaign.id])
        await roster.save(tx, campaign)
    words = [
        _Word(members[each.indicator_id], each.campaigns, Facts.of_claim(each), each.origin)
        for each in await claims.on(tx, list(members), marked=False)
        if each.campaigns and each.counts
    ]
    for each in await records.evidence_on(tx, list(members)):
        if each.campaigns:
            facts = Facts(each.at, each.at, "medium", frozenset([each.org_id]))
            words.append(_Word(members[each.indicator_id], each.campaigns, facts, is_news=False))
    await _hear(tx, words)


async def _hear(tx: Transaction, words: list[_Word]) -> None:
    namings = [each for each in words if each.names and not each.member.protection]
    activity: defaultdict[str, list[_Word]] = defaultdict(list)
    for each in words:
        if not each.names and not each.member.protection:
            activity[each.member.id].append(each)
    if not namings and not (activity and await store.memberships(tx, list(activity))):
        return
    await store.lock(tx)
    memberships = await store.memberships(tx, list(activity))
    aliases = {roster.name_alias(name) for each in namings for name in each.names}
    by_alias = await store.aliased(tx, list(aliases))
    touched = await store.campaigns(tx, [*by_alias.values(), *(m.campaign_id for m in memberships)])
    for membership in memberships:
        campaign = touched[membership.campaign_id]
        for word in activity[membership.indicator_id]:
            start = max(word.facts.first_seen, campaign.facts.first_seen)
            campaign.learn(msgspec.structs.replace(word.facts, first_seen=start), word.origin)
    await _join(tx, namings, by_alias, touched)
    for campaign in touched.values():
        await roster.save(tx, campaign)


async def _join(
    tx: Transaction, namings: list[_Word], by_alias: dict[str, str], touched: dict[str, Campaign]
) -> None:
    joining: defaultdict[str, list[Member]] = defaultdict(list)
    for word, name in ((each, said) for each in namings for said in each.names):
        alias, facts = roster.name_alias(name), word.facts
        if alias not in by_alias:
            campaign = Campaign(
                id=new_id("camp"), origin="named", name=name, severity=facts.severity, facts=facts
            )
            campaign.learn(facts, word.origin)
            by_alias[alias], touched[campaign.id] = campaign.id, campaign
            await store.save(tx, campaign)
            await store.add_alias(tx, alias, campaign.id)
        campaign = touched[by_alias[alias]]
        if word.is_news:
            campaign.learn(facts, word.origin)
        if campaign.origin == "named":
            campaign.severity = campaign.facts.severity
        joining[campaign.id].append(
            Member(campaign.id, word.member.id, word.member.type, facts.first_seen)
        )
    for campaign_id, members in joining.items():
        await roster.admit(tx, touched[campaign_id], members)


async def forget(tx: Transaction, origin: str) -> None:
    """Take what an origin said out of the facts of the campaigns that outlive it."""
    await store.lock(tx)
    for campaign in (await store.campaigns(tx, await store.with_part(tx, origin))).values():
        del campaign.parts[origin]
        if campaign.parts:
            campaign.facts = reduce(or_, campaign.parts.values())
        if campaign.origin == "named":
            campaign.severity = campaign.facts.severity
        await roster.save(tx, campaign)


async def retract(tx: Transaction, deleted: list[Evidence], remaining: list[Evidence]) -> None:
    """Take indicators out of the campaigns that only the deleted evidence named them in."""

    def namings(evidence: list[Evidence]) -> set[tuple[str, str]]:
        return {(roster.name_alias(n), e.indicator_id) for e in evidence for n in e.campaigns or ()}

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
        await roster.expel(tx, campaign, leaving)
        await store.unshelve_members(tx, leaving, campaign.id)
        await roster.save_or_dissolve(tx, campaign)

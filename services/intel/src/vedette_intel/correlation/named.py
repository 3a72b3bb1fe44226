"""Campaigns that trusted reporters name, and the activity of every campaign's members."""

from collections import defaultdict

from vedette_intel.correlation import roster, store
from vedette_intel.correlation.facts import Facts
from vedette_intel.correlation.store import Campaign, Member
from vedette_intel.indicators.record import Evidence
from vedette_intel.reports import metadata
from vedette_intel.reports.merging import Change
from vedette_intel.reports.report import Report
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.ids import new_id

_Naming = tuple[str, Change, Report]


async def observe(tx: Transaction, reported: list[tuple[Change, list[Report]]]) -> None:
    """The community shapes no campaign, and a protected value joins none."""
    namings: list[_Naming] = []
    activity: dict[str, list[Report]] = {}
    for change, reports in reported:
        if change.after.protection:
            continue
        for report in reports:
            if report.reporter.trust == "trusted" and "campaign" in report.metadata:
                namings += [(name, change, report) for name in metadata.campaigns(report.metadata)]
        # An import that repeats itself, or a report of no weight, is no sign of life.
        if change.before and (
            heard := [r for r in change.sighted if r.weight and r.reporter.trust != "community"]
        ):
            activity[change.after.id] = heard
    if not namings and not (activity and await store.memberships(tx, list(activity))):
        return
    await store.lock(tx)
    memberships = await store.memberships(tx, list(activity))
    by_alias = await store.aliased(tx, [roster.name_alias(name) for name, _, _ in namings])
    touched = await store.campaigns(tx, [*by_alias.values(), *(m.campaign_id for m in memberships)])
    for membership in memberships:
        campaign = touched[membership.campaign_id]
        for report in activity[membership.indicator_id]:
            campaign.facts |= Facts.of_activity(report, campaign.facts.first_seen)
    await _join(tx, namings, by_alias, touched)
    for campaign in touched.values():
        await roster.save(tx, campaign)


async def _join(
    tx: Transaction, namings: list[_Naming], by_alias: dict[str, str], touched: dict[str, Campaign]
) -> None:
    joining: defaultdict[str, list[Member]] = defaultdict(list)
    for name, change, report in namings:
        alias, facts = roster.name_alias(name), Facts.of(report)
        if alias not in by_alias:
            campaign = Campaign(
                id=new_id("camp"), origin="named", name=name, severity=facts.severity, facts=facts
            )
            by_alias[alias], touched[campaign.id] = campaign.id, campaign
            await store.save(tx, campaign)
            await store.add_alias(tx, alias, campaign.id)
        campaign = touched[by_alias[alias]]
        if change.sighted:
            campaign.facts |= facts
        if campaign.origin == "named":
            campaign.severity = campaign.facts.severity
        joining[campaign.id].append(
            Member(campaign.id, change.after.id, change.after.type, report.at)
        )
    for campaign_id, members in joining.items():
        await roster.admit(tx, touched[campaign_id], members)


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
        await roster.expel(tx, campaign, [each for at, each in gone - kept if at == campaign.id])
        await (roster.save if campaign.members else roster.dissolve)(tx, campaign)

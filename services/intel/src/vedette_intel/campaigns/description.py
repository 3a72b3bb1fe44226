"""A campaign in words, from its members' real data. No transcript is quoted. No I/O."""

from collections.abc import Mapping
from datetime import timedelta

from vedette_intel.campaigns.correlation.facts import TraitKind
from vedette_intel.campaigns.correlation.store import Campaign, KnownTrait
from vedette_intel.reference import behaviours
from vedette_schema import campaigns as wire
from vedette_schema.markings import TLPS
from vedette_schema.wire import Timestamp

_SHARED: Mapping[TraitKind, str] = {
    "key": "brought the SSH key {}",
    "url": "fetched {}",
    "payload": "left the file with the hash {}",
    "script": "ran the same script, apart from its random parts ({})",
    "marker": "announced themselves with the same made-up word ({})",
}
_BY_CATEGORY = {
    "bruteforce": "They get in by guessing. Turn off password sign-in, at least for root.",
    "phishing": "Search mail and proxy logs for the members, and reset visitors' passwords.",
    "exploit": "Patch exposed services, and search their logs for the members.",
    "c2": "Treat a host that contacted a member as compromised.",
}
_BY_TYPE = {
    "ip": "Block the listed addresses through the IP blocklist, and search your logs for them.",
    "domain": "Block the listed domains at the resolver, and search DNS logs for them.",
    "url": "Search proxy logs for the campaign's URLs.",
    "hash": "Search hosts for files with the campaign's hashes.",
}
_TIMELINE_DAYS = 30


def status(last_activity: Timestamp, now: Timestamp) -> wire.CampaignStatus:
    if now - last_activity <= timedelta(wire.ACTIVE_DAYS):
        return "active"
    return "dormant" if now - last_activity <= timedelta(wire.DORMANT_DAYS) else "resolved"


def summary(campaign: Campaign, now: Timestamp) -> wire.Campaign:
    facts = campaign.facts
    return wire.Campaign(
        id=campaign.id,
        name=campaign.name,
        origin=campaign.origin,
        status=status(facts.last_activity, now),
        severity=campaign.severity,
        first_seen=facts.first_seen,
        last_activity=facts.last_activity,
        ioc_count=campaign.members,
        affected_orgs=len(facts.orgs),
        mitre_ids=sorted(facts.techniques),
        tags=sorted(facts.tags),
        tlp=TLPS[campaign.tlp],
    )


def reasons(
    campaign: Campaign, traits: list[KnownTrait], reader_org: str | None
) -> list[wire.Reason]:
    if campaign.origin == "named":
        return [wire.Reason("name", campaign.name, None, "Trusted reporters gave them this name.")]
    return [
        wire.Reason(
            each.kind,
            each.value,
            each.attackers,
            f"{each.attackers} attackers {_SHARED[each.kind].format(each.value)}.",
            each.sample if reader_org in (None, each.sample_org) else None,
        )
        for each in traits[:20]
    ]


def text(campaign: Campaign, why: list[wire.Reason]) -> str:
    if campaign.description:
        return campaign.description
    if campaign.origin == "named" or not why:
        return f"{_some(campaign.members)} that trusted reporters attribute to {campaign.name}."
    deeds = "; ".join(each.deed for each in behaviours.tagged(campaign.facts.tags))
    did = f" Some or all of them {deeds}." if deeds else ""
    return f"{campaign.attackers} addresses that behave alike on honeypots. {why[0].text}{did}"


def recommendations(campaign: Campaign, by_type: Mapping[str, int]) -> list[str]:
    tags = campaign.facts.tags
    return [
        *(each.advice for each in behaviours.tagged(tags) if each.advice),
        *(advice for category, advice in _BY_CATEGORY.items() if category in tags),
        *(advice for kind, advice in _BY_TYPE.items() if by_type.get(kind)),
    ]


def timeline(campaign: Campaign, joined: Mapping[str, int]) -> list[wire.TimelineEntry]:
    """The first day, the busiest days and the last. `joined` must be sorted busiest first."""
    days = sorted({*list(joined)[:_TIMELINE_DAYS], *sorted(joined)[:1]})
    entries = [
        wire.TimelineEntry(day, "Grew" if number else "First seen", f"{_some(joined[day])} joined.")
        for number, day in enumerate(days)
    ]
    last = campaign.facts.last_activity.date().isoformat()
    if last not in days:
        entries.append(wire.TimelineEntry(last, "Last activity", "A member was reported."))
    return entries


def _some(count: int) -> str:
    return "1 indicator" if count == 1 else f"{count} indicators"

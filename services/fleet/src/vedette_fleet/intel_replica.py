"""Applies intel's events to fleet's copy of its lists, allowlists, rules and campaigns."""

from collections.abc import Sequence

from vedette_fleet.enforcement.allowlist import lifecycle as allowlist_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.spared import store as spared
from vedette_fleet.records.intel import store as intel
from vedette_fleet.records.marked import changes as marked
from vedette_fleet.records.versions import store as versions
from vedette_fleet.records.versions.announcements import announce
from vedette_fleet.telemetry.exposures import matcher
from vedette_fleet.telemetry.exposures import store as exposures
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.events.replica import Replica
from vedette_schema.events import (
    AllowlistChanged,
    CampaignEnded,
    CampaignsChanged,
    Event,
    EvidenceWithdrawn,
    IndicatorChange,
    IndicatorsChanged,
    MarkedChanged,
    MembersChanged,
    RuleChanged,
)


class IntelReplica(Replica):
    OWNER = "intel"
    EVENTS = (
        *(IndicatorsChanged, MarkedChanged, AllowlistChanged, EvidenceWithdrawn, RuleChanged),
        *(CampaignsChanged, CampaignEnded, MembersChanged),
    )

    async def apply(self, tx: Transaction, events: Sequence[Event]) -> None:
        shared, by_org = _shared_changes(events), marked.changes_by_org(events)
        # Search for exposures first. It is slow, and making a version takes a lock until the
        # commit.
        await matcher.look_back(tx, shared)
        for org_id, changes in by_org.items():
            await matcher.look_back(tx, changes, marked_org=org_id)
        await _update_bundle(tx, [each for each in shared if each.relisted], events)
        for org_id, changes in by_org.items():
            await marked.save(tx, org_id, changes)
        for event in events:
            match event:
                case AllowlistChanged():
                    await allowlist_lifecycle.follow(tx, event)
                case EvidenceWithdrawn():
                    at = await announce(tx, event.org_id, recut=False)
                    await blocks.settle_unblocking(tx, event, at)
                case CampaignsChanged():
                    await intel.save_campaigns(tx, event.campaigns)
                case CampaignEnded():
                    await intel.end_campaign(tx, event)
                case MembersChanged():
                    await intel.change_members(tx, event.joined, event.left)

    async def clear(self, tx: Transaction) -> None:
        await exposures.lock(tx)
        await intel.clear(tx)
        # There is now no record of what left the lists, so every agent needs a full update.
        await versions.new_version(tx, recut=True)
        await allowlist_lifecycle.forget_intels(tx)


def _shared_changes(events: Sequence[Event]) -> list[IndicatorChange]:
    return [
        change
        for event in events
        if isinstance(event, IndicatorsChanged)
        for change in event.changes
    ]


def _latest(changes: list[IndicatorChange]) -> list[IndicatorChange]:
    return list({change.id: change for change in changes}.values())


async def _update_bundle(
    tx: Transaction, relistings: list[IndicatorChange], events: Sequence[Event]
) -> None:
    changes = [change for change in relistings if change.type in ("ip", "domain", "hash")]
    rules = [event for event in events if isinstance(event, RuleChanged)]
    if changes or rules:
        at = await versions.new_version(tx, recut=any(change.recut for change in changes))
        await intel.save_entries(tx, _latest(changes), at)
        for rule in rules:
            await intel.save_rule(tx, rule, at)
    if addresses := [each.value for each in changes if each.type == "ip" and each.listed]:
        for org_id in await spared.cut_holes_in(tx, addresses):
            await announce(tx, org_id, recut=True)
    # URLs are in no agent's lists, and are kept only to match events against.
    if urls := [change for change in relistings if change.type == "url"]:
        await intel.save_entries(tx, _latest(urls), tx.now)

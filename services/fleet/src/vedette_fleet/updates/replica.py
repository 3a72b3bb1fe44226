"""Follows intel: what is listed, the rules, and who is in which campaign."""

from collections.abc import Sequence

from vedette_fleet.exposures.hindsight import look_back
from vedette_fleet.updates import store
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.log.replica import Replica
from vedette_schema.events import (
    CampaignEnded,
    CampaignsChanged,
    Event,
    IndicatorChange,
    IndicatorsChanged,
    MembersChanged,
    RuleChanged,
)


class IntelReplica(Replica):
    OWNER = "intel"
    EVENTS = (IndicatorsChanged, RuleChanged, CampaignsChanged, CampaignEnded, MembersChanged)

    async def apply(self, tx: Transaction, events: Sequence[Event]) -> None:
        changes = _relistings(events)
        await look_back(tx, _latest(changes))  # first, so that the bundle is not locked meanwhile
        await _update_bundle(tx, changes, events)
        for event in events:
            match event:
                case CampaignsChanged():
                    await store.save_campaigns(tx, event.campaigns)
                case CampaignEnded():
                    await store.end_campaign(tx, event)
                case MembersChanged():
                    await store.change_members(tx, event.joined, event.left)

    async def clear(self, tx: Transaction) -> None:
        await store.clear(tx)
        await store.new_version(tx, recut=True)  # nobody knows what left, so no delta can say


def _relistings(events: Sequence[Event]) -> list[IndicatorChange]:
    return [
        change
        for event in events
        if isinstance(event, IndicatorsChanged)
        for change in event.changes
        if change.relisted
    ]


def _latest(changes: list[IndicatorChange]) -> list[IndicatorChange]:
    return list({change.id: change for change in changes}.values())


async def _update_bundle(
    tx: Transaction, relistings: list[IndicatorChange], events: Sequence[Event]
) -> None:
    changes = [change for change in relistings if change.type in ("ip", "domain", "hash")]
    rules = [event for event in events if isinstance(event, RuleChanged)]
    if changes or rules:
        at = await store.new_version(tx, recut=any(change.recut for change in changes))
        await store.save_entries(tx, _latest(changes), at)
        for rule in rules:
            await store.save_rule(tx, rule, at)

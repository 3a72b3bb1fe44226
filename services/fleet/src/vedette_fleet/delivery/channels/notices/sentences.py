"""What is said of each type of event."""

from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlencode

from vedette_fleet.delivery.channels.notices import store
from vedette_fleet.delivery.channels.notices.text import (
    counted,
    defanged,
    moment,
    plain,
    sentence,
    words,
)
from vedette_fleet.delivery.stream.event_types import EVENTS
from vedette_fleet.records.marked.store import unpublished_among
from vedette_runtime.db.queries import Queries
from vedette_schema import actions, approvals, blocks, channels, exposures, fleet, policies
from vedette_schema.events import Entry, Event
from vedette_schema.indicators import InvalidIndicator, identify
from vedette_schema.wire import Object, Timestamp, decode, encode

_MOST_NAMED = 5
_DEEDS = {
    "kill_process": "kill a process",
    "quarantine_file": "quarantine a file",
    "block_ip": "block an address",
    "isolate_host": "isolate itself",
}
_RESULTS = {
    "done": "it is done",
    "active": "it is in force",
    "failed": "it failed",
    "refused": "the host refused",
    "undone": "that has been undone",
    "expired": "that has run out",
}


class Notice(NamedTuple):
    text: str
    page: str


async def describe(db: Queries, entry: Entry, org_id: str) -> Notice:
    match event := entry.read(*EVENTS):
        case blocks.BlockCreated() | blocks.BlockLifted():
            return await _fleet_block(db, event)
        case blocks.HostBlocksChanged():
            return await _host_blocks(db, event, org_id)
        case channels.AlertTriggered():
            return await _alert(db, event, org_id, entry.at)
        case fleet.ThreatsReported():
            return await _threats(db, event, entry.at)
        case fleet.SuspiciousSignIn():
            return _sign_in(event)
        case approvals.ApprovalRequested() | approvals.ApprovalDecided():
            return await _approval(db, event)
        case actions.ActionReported() | actions.ActionOrdered():
            return await _action(db, event)
        case exposures.ExposureFound():
            return await _exposure(db, event, org_id)
        case fleet.AgentOffline():
            address = await store.address(db, event.agent_id)
            host = plain(event.hostname) + (f" ({address})" if address else "")
            text = f"{host} went offline: it has been silent since {moment(event.last_seen)}."
            return Notice(text, f"/agents/{event.agent_id}")
    return _self_contained(event) or Notice(sentence(words(entry.type).capitalize()), "/")


def _self_contained(event: Event | None) -> Notice | None:
    match event:
        case fleet.AgentOnline():
            text = f"{plain(event.hostname)} ({plain(event.ip)}) is online."
        case fleet.AgentRetagged():
            tags = f"the tags {plain(', '.join(event.tags))}" if event.tags else "no tags"
            text = f"{plain(event.hostname)} now has {tags}."
        case fleet.AgentRestarted():
            text = f"The agent on {plain(event.hostname)} was restarted."
        case policies.OverridesChanged():
            text = f"An agent's overrides were set to {counted(event.rule_count, 'rule')}."
        case fleet.CampaignMatch():
            seen = f"{plain(event.hostname)} saw {defanged(event.value)}"
            text = f'{seen}, which belongs to the campaign "{defanged(event.campaign_name)}".'
            return Notice(text, f"/campaigns/{event.campaign_id}")
        case policies.PolicyCreated():
            text = f"Policy {event.version} was published with {counted(event.rule_count, 'rule')}."
            return Notice(text, f"/policies/{event.policy_id}")
        case policies.PolicyWithdrawn():
            return Notice(f"Policy {event.version} was withdrawn.", f"/policies/{event.policy_id}")
        case blocks.AddressUnblocked():
            text = f"Somebody ended all blocks of {event.value}."
            return Notice(text, f"/blocks?{urlencode({'value': event.value})}")
        case fleet.BundleUpdated():
            return Notice(f"Update {event.version} is ready for the agents.", "/agents")
        case _:
            return None
    return Notice(text, f"/agents/{event.agent_id}")


def _until(end: Timestamp | None) -> str:
    return f"until {moment(end)}" if end else "with no end"


def _some(names: list[str], total: int) -> str:
    rest = total - len(shown := names[:_MOST_NAMED])
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


async def _fleet_block(db: Queries, event: blocks.BlockCreated | blocks.BlockLifted) -> Notice:
    block = next(iter(await store.blocks(db, [event.block_id])), None)
    if isinstance(event, blocks.BlockLifted):
        text = f"The block of {event.value} on all hosts "
        text += "ran out." if block and block.status == "expired" else "was lifted."
        cause = block.outcome if block else None
    else:
        host = await store.hostname(db, block.agent_id) if block and block.agent_id else None
        text = f"{event.value} was blocked on all hosts {_until(event.expires_at)}"
        text += f", after it attacked {plain(host)}." if host else "."
        cause = block.reason if block else None
    return Notice(text + _cause(cause), f"/blocks/{event.block_id}")


async def _host_blocks(db: Queries, event: blocks.HostBlocksChanged, org_id: str) -> Notice:
    host, found = plain(event.hostname), await store.blocks(db, event.block_ids)
    if not found:
        return Notice(f"{host} changed its own blocks.", "/blocks")
    named, indicators = found[:_MOST_NAMED], {}
    for block in named:
        with suppress(InvalidIndicator):
            indicators[block.id] = identify(block.value)
    # A host may have blocked an address because a marked entry lists it.
    secret = await unpublished_among(db, org_id, list(indicators.values()))
    parts = []
    for block in named:
        hidden = block.id in indicators and indicators[block.id].value in secret
        value = "an address" if hidden else plain(block.value)
        if block.status == "lifted":
            text, cause = f"{host} ended its block of {value}.", block.outcome
        else:
            text, cause = f"{host} blocked {value} {_until(block.expires_at)}.", block.reason
        parts.append(text + _cause(None if hidden else cause))
    if rest := len(found) - len(named):
        parts.append(f"It reported {counted(rest, 'more block')}.")
    return Notice(" ".join(parts), f"/blocks/{found[0].id}" if len(found) == 1 else "/blocks")


def _cause(text: str | None) -> str:
    return f" Cause: {sentence(text)}" if text else ""


def _attack(attack: store.Attack) -> str:
    return words(attack.type) + (f" from {attack.attacker}" if attack.attacker else "")


async def _alert(db: Queries, event: channels.AlertTriggered, org_id: str, at: Timestamp) -> Notice:
    text = (
        f"Alert: {counted(event.count, 'event')} of severity {event.severity} or worse within an "
        f"hour reached the threshold of {event.count_per_hour:,}. "
        f"The last came from {plain(event.hostname)}."
    )
    if attack := await store.commonest_attack(db, org_id, event.severity, at):
        text += f" The commonest is {_attack(attack)} on {plain(attack.hostname)}."
    return Notice(text, "/threats")


async def _threats(db: Queries, event: fleet.ThreatsReported, at: Timestamp) -> Notice:
    threats = counted(event.count, "threat")
    text = f"{plain(event.hostname)} reported {threats}, of severity up to {event.max_severity}."
    if attack := await store.latest_attack(db, event.agent_id, event.max_severity, at):
        text += f" Its latest of that severity is {_attack(attack)}."
    return Notice(text, f"/threats?agentId={event.agent_id}")


def _sign_in(event: fleet.SuspiciousSignIn) -> Notice:
    text = f"A suspicious sign-in to {plain(event.hostname)} succeeded"
    text += f" from {event.source_ip}" if event.source_ip else ""
    text += f" over {defanged(event.service)}" if event.service else ""
    text += f' as "{defanged(event.user)}"' if event.user else ""
    page = f"/threats?type={event.NAME}&agentId={event.agent_id}"
    return Notice(f"{text}.{_cause(event.cause)}", page)


def _deed(action: str, response: store.Response) -> str:
    text = _DEEDS.get(action, f'do "{defanged(action)}"')
    given = decode(response.details, Object) if response.details else {}
    details = [
        f"{defanged(name)} {defanged(value if isinstance(value, str) else encode(value).decode())}"
        for name, value in list(given.items())[:_MOST_NAMED]
    ]
    text += f" ({', '.join(details)})" if details else ""
    return text + (f" because of {words(response.trigger)}" if response.trigger else "")


async def _approval(
    db: Queries, event: approvals.ApprovalRequested | approvals.ApprovalDecided
) -> Notice:
    host, approval = plain(event.hostname), await store.approval(db, event.approval_id)
    deed = _deed(event.action, approval)
    if isinstance(event, approvals.ApprovalRequested):
        text = f"{host} asks for approval to {deed}. Decide by {moment(event.expires_at)}."
        return Notice(text, "/approvals?status=pending")
    outcome = "expired unanswered" if event.status == "expired" else f"was {event.status}"
    text = f"The request of {host} to {deed} {outcome}.{_cause(approval.reason)}"
    return Notice(text, f"/approvals?status={event.status}")


async def _action(db: Queries, event: actions.ActionReported | actions.ActionOrdered) -> Notice:
    host, action = plain(event.hostname), await store.action(db, event.action_id)
    deed = _deed(event.action, action)
    if isinstance(event, actions.ActionOrdered):
        order = "undo" if event.kind == "undo" else f"keep {_until(event.until)}"
        return Notice(f"{host} was ordered to {order} its action to {deed}.", "/actions")
    text = f"{host} was to {deed}, and {_RESULTS[event.status]}"
    text += f" {_until(event.ends_at)}" if event.status == "active" and event.ends_at else ""
    # The row may have moved on since the event, and only these have a reason.
    cause = None if event.status in ("done", "active") else action.reason
    return Notice(f"{text}.{_cause(cause)}", "/actions")


async def _exposure(db: Queries, event: exposures.ExposureFound, org_id: str) -> Notice:
    hosts = await store.exposed_hosts(db, org_id, event.values)
    values = _some([defanged(each) for each in event.values], event.count)
    where = _some([plain(each) for each in hosts], len(hosts)) or "your hosts"
    text = f"Events on {where} mention {counted(event.count, 'known indicator')}: {values}."
    return Notice(text, "/exposures")

"""Stores a batch of events, announces it, and acts on it."""

import secrets
from itertools import groupby, islice

from msgspec.structs import replace

from vedette_domain.object_limits import ObjectLimit
from vedette_fleet.enforcement.policies.assignment import in_force
from vedette_fleet.enforcement.thresholds import blocking
from vedette_fleet.records.intel.store import active_campaigns
from vedette_fleet.records.threats import store as threat_store
from vedette_fleet.records.threats.mentions import Mentions
from vedette_fleet.telemetry.alerts import thresholds as alerts
from vedette_fleet.telemetry.sharing import share
from vedette_fleet.telemetry.sign_ins import intake as sign_ins
from vedette_fleet.telemetry.sign_ins.detection import SignIn
from vedette_fleet.telemetry.threats import marked_hits
from vedette_fleet.visibility import about_agent
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Organisation
from vedette_schema.attacks import SIGN_IN, SUSPICIOUS_SIGN_IN
from vedette_schema.events import Audience
from vedette_schema.fleet import (
    Agent,
    AgentEvent,
    CampaignMatch,
    Received,
    SuspiciousSignIn,
    ThreatsReported,
)
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import SEVERITIES, not_after

_MAX_MATCHES = 100
_MAX_BATCH = 0x1000  # an id has three hexadecimal digits for an event's place in its batch


async def take(
    tx: Transaction,
    agent: Agent,
    org: Organisation,
    events: list[AgentEvent],
    limit: ObjectLimit,
) -> Received:
    batch = _new_batch(tx)
    ids = [f"{batch}{number:03x}" for number in range(len(events))]
    threats, successes, cut = [], [], 0
    for number, event in enumerate(events):
        if event.type == SIGN_IN:
            successes.append(sign_ins.read(event, agent, ids[number], f"events[{number}]", tx.now))
        else:
            threats.append(_read(tx, event, ids[number], limit))
            cut += threats[-1][0].details is not event.details

    threats, stored_ids = await _without_repeats(tx, agent, threats)
    await marked_hits.conceal(tx, agent.org_id, threats)
    if threats:
        await threat_store.insert(tx, agent, [row for row, _ in threats])
    successes, earlier = await sign_ins.without_repeats(tx, agent, successes)
    if threats or successes:
        threat_store.add_receipt(tx, batch, agent.org_id)
        await _act(tx, agent, org, threats, successes)

    earlier |= stored_ids
    warnings = [f"The details of {cut} events were cut to the limit of {limit.size} bytes."]
    return Received(
        len(events),
        [earlier.get(event.event_id or "", own) for event, own in zip(events, ids, strict=True)],
        warnings if cut else [],
    )


async def _without_repeats(
    tx: Transaction, agent: Agent, threats: list[tuple[threat_store.ThreatRow, Mentions]]
) -> tuple[list[tuple[threat_store.ThreatRow, Mentions]], dict[str, str]]:
    """The new events, and the stored id of each `eventId`."""
    given = [row.event_id for row, _ in threats if row.event_id]
    ids = await threat_store.claim_event_ids(tx, agent.id, given) if given else {}
    new = [
        (row, mentions)
        for row, mentions in threats
        if not row.event_id or ids.setdefault(row.event_id, row.id) == row.id
    ]
    return new, ids


def _new_batch(tx: Transaction) -> str:
    return f"{threat_store.id_prefix(tx.now)}{secrets.token_hex(6)}"


def _read(
    tx: Transaction, event: AgentEvent, stored_id: str, limit: ObjectLimit
) -> tuple[threat_store.ThreatRow, Mentions]:
    found = Mentions.of(event.details)
    row = threat_store.ThreatRow(
        id=stored_id,
        type=event.type,
        severity=event.severity,
        details=limit.cut(event.details),
        confidence=event.confidence,
        timestamp=event.timestamp and not_after(tx.now, event.timestamp),
        sigma_rule_id=event.sigma_rule_id,
        event_id=event.event_id,
        attacker=found.attacker.value if found.attacker else None,
        indicators=[indicator_id(each.value) for each in found.others] or None,
    )
    return row, found


async def _act(
    tx: Transaction,
    agent: Agent,
    org: Organisation,
    threats: list[tuple[threat_store.ThreatRow, Mentions]],
    successes: list[SignIn],
) -> None:
    policy, rows = await in_force(tx, agent.id), [row for row, _ in threats]
    # Sign-ins come first, since they clear failures that would otherwise be counted or shared.
    break_ins = await sign_ins.take(tx, agent, policy, successes, rows)
    rows += await _raise_alarms(tx, agent, break_ins)
    if not rows:
        return
    tx.count("threats", agent.org_id, len(rows))
    worst = max({row.severity for row in rows}, key=SEVERITIES.index)
    announcement = ThreatsReported(agent.id, agent.hostname, len(rows), worst)
    tx.emit(announcement, about_agent(agent.org_id, agent.id))
    await _announce_campaigns(tx, agent, {each.value for _, seen in threats for each in seen.all})
    # These come last, as they take locks that hold up the organisation's other batches.
    if org.share_intel:
        await share(tx, agent, org, threats)
    await blocking.apply(tx, agent, policy, rows)
    await alerts.check(tx, agent, policy.rules, worst)


async def _raise_alarms(
    tx: Transaction, agent: Agent, break_ins: list[tuple[SignIn, str]]
) -> list[threat_store.ThreatRow]:
    """Store a `suspicious_sign_in` event for each break-in.

    The event belongs to the host that was signed in to. That may not be `agent`, whose late report
    can expose an earlier sign-in elsewhere.
    """
    alarms = []
    for host, group in groupby(break_ins, lambda each: (each[0].agent_id, each[0].hostname)):
        batch = _new_batch(tx)
        rows = [
            threat_store.ThreatRow(
                id=f"{batch}{number:03x}",
                type=SUSPICIOUS_SIGN_IN,
                severity="critical",
                details={
                    "sourceIp": e.address,
                    "user": e.username,
                    "service": e.service,
                    "cause": cause,
                },
                timestamp=e.timestamp,
                attacker=e.address,
            )
            for number, (e, cause) in enumerate(islice(group, _MAX_BATCH))
        ]
        await marked_hits.conceal(tx, agent.org_id, [(e, Mentions.of(e.details)) for e in rows])
        await threat_store.insert(tx, replace(agent, id=host[0], hostname=host[1]), rows)
        threat_store.add_receipt(tx, batch, agent.org_id)
        for row in rows:
            told = (row.details.get(name) for name in ("sourceIp", "user", "service", "cause"))
            tx.emit(SuspiciousSignIn(*host, *told), Audience(agent.org_id))
        alarms += rows
    return alarms


async def _announce_campaigns(tx: Transaction, agent: Agent, values: set[str]) -> None:
    by_id = {indicator_id(value): value for value in values}
    for match in await active_campaigns(tx, list(by_id), _MAX_MATCHES) if by_id else []:
        value = by_id[match.indicator_id]
        event = CampaignMatch(agent.id, agent.hostname, value, match.campaign_id, match.name)
        tx.emit(event, about_agent(agent.org_id, agent.id))

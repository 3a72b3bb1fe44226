"""Stores a batch of events, announces it, and passes its reports to intel."""

import secrets

from vedette_fleet.agents import store as agents
from vedette_fleet.alerts import thresholds as alerts
from vedette_fleet.allowlist import store as allowlist
from vedette_fleet.allowlist.rules import Allowlist
from vedette_fleet.blocks import thresholds
from vedette_fleet.policies.publishing import rules_for
from vedette_fleet.stream.audience import about_agent
from vedette_fleet.threats import store
from vedette_fleet.threats.mentions import Mentions, reports
from vedette_fleet.updates.store import active_campaigns
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.freeform import ObjectLimit
from vedette_runtime.log.chunks import chunks
from vedette_schema.access import Organisation
from vedette_schema.events import AgentReport, ReportsShared
from vedette_schema.fleet import Agent, AgentEvent, CampaignMatch, Received, ThreatsReported
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import SEVERITIES, not_after

_MAX_MATCHES = 100


async def take(
    tx: Transaction, agent: Agent, org: Organisation, events: list[AgentEvent], limit: ObjectLimit
) -> Received:
    batch = f"{store.id_prefix(tx.now)}{secrets.token_hex(6)}"
    mentions = [Mentions.of(event.details) for event in events]
    rows = [
        store.Row(
            id=f"{batch}{number:03x}",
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
        for number, (event, found) in enumerate(zip(events, mentions, strict=True))
    ]
    stored = await store.insert(tx, agent, rows)
    fresh = [each for each in zip(events, mentions, rows, strict=True) if each[2].id in stored]
    if fresh:
        tx.count("threats", agent.org_id, len(fresh))
        worst = max({event.severity for event, _, _ in fresh}, key=SEVERITIES.index)
        announcement = ThreatsReported(agent.id, agent.hostname, len(fresh), worst)
        tx.emit(announcement, about_agent(agent.org_id, agent.id))
        store.add_receipt(tx, batch, agent.org_id)
        await _announce_campaigns(
            tx, agent, {each.value for _, seen, _ in fresh for each in seen.all}
        )
        if org.share_intel:
            found = [
                each
                for event, seen, row in fresh
                for each in reports(event, seen, row.timestamp or tx.now)
            ]
            await _share(tx, agent, org, found)
        # Last, since the organisation's other batches wait for their locks until the commit.
        rules = await rules_for(tx, agent.id)
        await thresholds.apply(tx, agent, rules, [row for _, _, row in fresh])
        await alerts.check(tx, agent, rules, worst)

    repeats = [row.event_id for row in rows if row.id not in stored]
    earlier = await store.ids_of(tx, agent.id, repeats) if repeats else {}
    cut = sum(row.details is not event.details for event, row in zip(events, rows, strict=True))
    warnings = [f"The details of {cut} events were cut to the limit of {limit.size} bytes."]
    return Received(
        len(rows),
        [earlier.get(row.event_id or "", row.id) for row in rows],
        warnings if cut else [],
    )


async def _announce_campaigns(tx: Transaction, agent: Agent, values: set[str]) -> None:
    by_id = {indicator_id(value): value for value in values}
    for match in await active_campaigns(tx, list(by_id), _MAX_MATCHES) if by_id else []:
        value = by_id[match.indicator_id]
        event = CampaignMatch(agent.id, agent.hostname, value, match.campaign_id, match.name)
        tx.emit(event, about_agent(agent.org_id, agent.id))


async def _share(
    tx: Transaction, agent: Agent, org: Organisation, found: list[AgentReport]
) -> None:
    addresses = list({report.value for report in found if report.type == "ip"})
    own = await agents.own_addresses(tx, org.id, addresses) if addresses else set()
    allowed = Allowlist(await allowlist.of(tx, org.id) if found else [])
    shared = [r for r in found if r.value not in own and not allowed.covers(r.type, r.value)]
    for chunk in chunks(shared):
        tx.emit(ReportsShared(agent.id, org.id, "sensor" if org.trusted else "community", chunk))

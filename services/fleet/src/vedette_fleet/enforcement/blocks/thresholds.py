"""Carries out the `block_ip` rules of scope `fleet`."""

import math
from collections import defaultdict
from datetime import timedelta

from msgspec.structs import replace

from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.policies.assignment import EffectivePolicy
from vedette_fleet.enforcement.policies.rules import configs, duration
from vedette_fleet.enforcement.spared.exemptions import exemptions
from vedette_fleet.records.threats.store import ThreatRow
from vedette_runtime.db.transaction import Transaction
from vedette_schema import ip
from vedette_schema.attacks import KNOWN_FACTOR
from vedette_schema.fleet import Agent
from vedette_schema.policies import BlockIpConfig

# So that one broken or stolen agent cannot fill every firewall.
MOST_AN_HOUR = 100


async def apply(
    tx: Transaction, agent: Agent, policy: EffectivePolicy, events: list[ThreatRow]
) -> None:
    """Block the attackers in a stored batch that have reached a rule's threshold.

    Batches of one organisation are counted under a lock, so each sees those before it and a
    threshold is crossed only once.
    """
    attackers: defaultdict[str | None, set[str]] = defaultdict(set)
    for event in events:
        if event.attacker:
            attackers[event.type].add(event.attacker)
    for rule in configs(policy.rules, "block_ip", BlockIpConfig):
        window = duration(rule.window)
        if rule.scope == "fleet" and rule.trigger and window and rule.trigger in attackers:
            await blocks.lock(tx, agent.org_id)
            tally = blocks.Tally(rule.trigger, math.ceil(rule.threshold), tx.now - window)
            seen = list(attackers[rule.trigger])
            if over := await blocks.over_threshold(tx, agent.org_id, seen, tally):
                spared = await _objections(tx, agent, rule, over, tally)
                blocked = await blocks.active(tx, agent.org_id, scope="fleet", values=over)
                earned = [each for each in blocked if each.value not in spared]
                await block_lifecycle.lengthen(tx, agent.org_id, earned, duration(rule.duration))
                if others := sorted(set(over) - {each.value for each in blocked}):
                    verdicts = {address: spared.get(address) for address in others}
                    await _block(tx, agent, policy, rule, verdicts, window)


async def _objections(
    tx: Transaction, agent: Agent, rule: BlockIpConfig, addresses: list[str], tally: blocks.Tally
) -> dict[str, str]:
    """Why the rule must not block some of the addresses that have reached its threshold."""
    exempt = await exemptions(tx, agent.org_id, addresses, tx.now)
    strongest = {address: found[0] for address, found in exempt.items() if found}
    if known := [address for address, each in strongest.items() if each.kind == "known"]:
        higher = replace(tally, threshold=tally.threshold * KNOWN_FACTOR, agent_id=agent.id)
        for address in await blocks.over_threshold(tx, agent.org_id, known, higher):
            del strongest[address]
    private = [] if rule.include_private else filter(ip.is_private, addresses)
    return dict.fromkeys(private, "It is private, and the rule does not say includePrivate.") | {
        address: each.reason for address, each in strongest.items()
    }


async def _block(
    tx: Transaction,
    agent: Agent,
    policy: EffectivePolicy,
    rule: BlockIpConfig,
    objections: dict[str, str | None],
    window: timedelta,
) -> None:
    """Block each address, or record why the block is withheld.

    A withheld address is checked again on every batch, but recorded only once in a rule's window.
    """
    noted = await blocks.withheld_since(tx, agent.org_id, list(objections), tx.now - window)
    room, drafts = MOST_AN_HOUR - await blocks.count_caused_by(tx, agent.reporter), []
    for address, objection in objections.items():
        block = block_lifecycle.draft(
            agent.org_id, address, rule.summary, "policy", tx.now, duration(rule.duration)
        )
        block.agent_id, block.hostname = agent.id, agent.hostname
        block.policy_version = policy.version
        if objection:
            block_lifecycle.withhold(block, objection)
        elif (room := room - 1) < 0:
            block_lifecycle.withhold(
                block, f"This agent has caused its {MOST_AN_HOUR} blocks of the hour."
            )
        if block.status == "active" or address not in noted:
            drafts.append(block)
    await block_lifecycle.record(tx, agent.org_id, drafts)

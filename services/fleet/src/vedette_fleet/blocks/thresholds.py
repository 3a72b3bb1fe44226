"""Carries out the `block_ip` rules of scope `fleet`, and says which addresses are never blocked."""

import math
from collections import defaultdict
from datetime import timedelta
from functools import cache

from vedette_fleet.agents import store as agents
from vedette_fleet.allowlist import store as allowlist
from vedette_fleet.allowlist.rules import Allowlist
from vedette_fleet.blocks import blocking, store
from vedette_fleet.policies.rules import configs, duration
from vedette_fleet.threats.store import Row
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.protected.builtin import Builtin
from vedette_runtime.protected.ranges import RangeSet
from vedette_schema.fleet import Agent
from vedette_schema.indicators import is_public
from vedette_schema.policies import BlockIpConfig, Rule

# So that one broken or stolen agent cannot fill every firewall.
MOST_AN_HOUR = 100
_PRIVATE = RangeSet(
    (each, "private")
    for each in ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")
)


@cache
def _protected() -> Builtin:
    return Builtin(["resolvers", "cloudflare", "fastly", "googlebot"])


async def objections(
    tx: Transaction, org_id: str, addresses: list[str], *, include_private: bool
) -> dict[str, str]:
    """Why some of these addresses must not be blocked."""
    allowed = Allowlist(await allowlist.of(tx, org_id))
    own, found = await agents.own_addresses(tx, org_id, addresses), {}
    for address in addresses:
        if allowed.covers("ip", address):
            found[address] = "It is allowlisted."
        elif address in own:
            found[address] = "One of the organisation's agents has it, or connects from it."
        elif reason := _protected().reason("ip", address):
            found[address] = f"It is protected: {reason}."
        elif _PRIVATE.covering(address):
            if not include_private:
                found[address] = "It is private, and the rule does not say includePrivate."
        elif not is_public(address):
            found[address] = "It is in a special range."
    return found


async def apply(tx: Transaction, agent: Agent, rules: list[Rule], events: list[Row]) -> None:
    """The lock makes each batch count all before it, so a threshold is crossed once."""
    attackers: defaultdict[str | None, set[str]] = defaultdict(set)
    for event in events:
        if event.attacker:
            attackers[event.type].add(event.attacker)
    for rule in configs(rules, "block_ip", BlockIpConfig):
        window = duration(rule.window)
        if rule.scope == "fleet" and rule.trigger and window and rule.trigger in attackers:
            await store.lock(tx, agent.org_id)
            seen, threshold = list(attackers[rule.trigger]), math.ceil(rule.threshold)
            over = await store.over_threshold(
                tx, agent.org_id, rule.trigger, seen, window, threshold
            )
            if over:
                blocked = await store.lengthen(tx, agent.org_id, over, duration(rule.duration))
                if others := [each for each in over if each not in blocked]:
                    await _block(tx, agent, rule, others, window)


async def _block(
    tx: Transaction, agent: Agent, rule: BlockIpConfig, addresses: list[str], window: timedelta
) -> None:
    """What was withheld is judged afresh each time, but recorded only once in a window."""
    noted = await store.withheld_since(tx, agent.org_id, addresses, tx.now - window)
    reason = f"{rule.threshold:g} or more {rule.trigger} events within {rule.window}"
    spared = await objections(tx, agent.org_id, addresses, include_private=rule.include_private)
    room, blocks = MOST_AN_HOUR - await store.made_on_word_of(tx, agent.id), []
    for address in addresses:
        block = blocking.draft(
            agent.org_id, address, reason, "policy", tx.now, duration(rule.duration)
        )
        block.agent_id = agent.id
        if address in spared:
            blocking.withhold(block, spared[address])
        elif (room := room - 1) < 0:
            blocking.withhold(
                block, f"This agent has caused its {MOST_AN_HOUR} blocks of the hour."
            )
        if block.status == "active" or address not in noted:
            blocks.append(block)
    await blocking.record(tx, agent.org_id, blocks)

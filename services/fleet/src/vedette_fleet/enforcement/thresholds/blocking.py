"""Carries out the `block_ip` rules of scope `fleet`, and the simulated ones of either scope."""

from collections import defaultdict
from datetime import timedelta

from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.policies.assignment import EffectivePolicy
from vedette_fleet.enforcement.thresholds import counting, store
from vedette_fleet.enforcement.thresholds.verdicts import (
    ENFORCED,
    MOST_AN_HOUR,
    Track,
    Verdict,
    by_track,
)
from vedette_fleet.records.threats.store import ThreatRow
from vedette_runtime.db.transaction import Transaction
from vedette_schema.blocks import Block
from vedette_schema.fleet import Agent
from vedette_schema.thresholds import PERMANENT


async def apply(
    tx: Transaction, agent: Agent, policy: EffectivePolicy, events: list[ThreatRow]
) -> None:
    """Block the attackers in a stored batch that have reached a rule's threshold.

    Batches of one organisation are counted under a lock, so each sees those before it and a
    threshold is crossed only once.
    """
    attackers: defaultdict[str, set[str]] = defaultdict(set)
    for event in events:
        if event.attacker:
            attackers[event.type].add(event.attacker)
    for track, rules in by_track(policy.rules).items():
        if (track == ENFORCED or track.simulated) and rules.keys() & attackers.keys():
            await blocks.lock(tx, agent.org_id)
            # A host counts as it reads its log, even if fleet hears of that only later.
            now = tx.now if track.scope == "fleet" else max(e.timestamp or tx.now for e in events)
            if verdicts := await counting.verdicts(tx, agent, track, rules, attackers, now):
                act = _simulate if track.simulated else _enforce
                await act(tx, agent, track, policy.version, verdicts)


async def _enforce(
    tx: Transaction, agent: Agent, track: Track, version: str | None, verdicts: dict[str, Verdict]
) -> None:
    """A withheld address is judged again on every batch, but recorded once in a rule's window."""
    org_id = agent.org_id
    active = await blocks.active(tx, org_id, scope="fleet", values=list(verdicts))
    overdue = [each for each in active if each.expires_at and each.expires_at <= tx.now]
    await block_lifecycle.end(tx, org_id, overdue, "expired", None)
    in_force = [each for each in active if each not in overdue]
    for length, shorter in _to_lengthen(in_force, verdicts).items():
        await block_lifecycle.lengthen(tx, org_id, shorter, length)
    if not (new := sorted(verdicts.keys() - {each.value for each in in_force})):
        return
    windows = {each: tx.now - timedelta(seconds=verdicts[each].rule.window) for each in new}
    noted = await store.withheld_since(tx, org_id, windows)
    room, drafts = MOST_AN_HOUR - await blocks.count_caused_by(tx, agent.reporter), []
    for value in new:
        block = _draft(tx, agent, track, version, value, verdicts[value])
        if reason := verdicts[value].withheld:
            block_lifecycle.withhold(block, reason)
        elif (room := room - 1) < 0:
            reason = f"This agent has caused its {MOST_AN_HOUR} blocks of the hour."
            block_lifecycle.withhold(block, reason)
        if block.status == "active" or value not in noted:
            drafts.append(block)
    await block_lifecycle.record(tx, org_id, drafts)


async def _simulate(
    tx: Transaction, agent: Agent, track: Track, version: str | None, verdicts: dict[str, Verdict]
) -> None:
    in_force = await store.simulated(tx, agent.org_id, track, agent.id, list(verdicts))
    # A host counts nothing from an address that it blocks.
    for length, shorter in _to_lengthen(
        in_force if track.scope == "fleet" else [], verdicts
    ).items():
        await blocks.lengthen(tx, [each.id for each in shorter], length, None)
    new = sorted(verdicts.keys() - {each.value for each in in_force})
    new = [each for each in new if not verdicts[each].withheld]
    if new and track.scope == "fleet":
        caused = await blocks.count_caused_by(tx, agent.reporter, simulated=True)
        del new[max(MOST_AN_HOUR - caused, 0) :]
    drafts = [_draft(tx, agent, track, version, each, verdicts[each]) for each in new]
    for block in drafts:
        block.status, block.outcome = "withheld", "The rule only simulates."
        block.simulated, block.ended_at = True, tx.now
    await block_lifecycle.record(tx, agent.org_id, drafts)


def _to_lengthen(
    in_force: list[Block], verdicts: dict[str, Verdict]
) -> dict[timedelta | None, list[Block]]:
    found = defaultdict(list)
    for block in in_force:
        length = _length(verdict := verdicts[block.value])
        is_shorter = block.expires_at and (
            not length or block.expires_at < block.created_at + length
        )
        if is_shorter and not verdict.withheld:
            found[length].append(block)
    return found


def _draft(
    tx: Transaction, agent: Agent, track: Track, version: str | None, value: str, verdict: Verdict
) -> blocks.StoredBlock:
    reason, length = verdict.rule.summary, _length(verdict)
    block = block_lifecycle.draft(agent.org_id, value, reason, "policy", tx.now, length)
    block.agent_id, block.hostname = agent.id, agent.hostname
    block.scope, block.policy_version = track.scope, version
    return block


def _length(verdict: Verdict) -> timedelta | None:
    return timedelta(seconds=verdict.seconds) if verdict.seconds < PERMANENT else None

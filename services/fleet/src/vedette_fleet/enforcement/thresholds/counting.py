"""Gathers from the database what the rules need for their verdicts."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from vedette_fleet.enforcement.allowlist import store as allowlist
from vedette_fleet.enforcement.blocklist.cuts import protected
from vedette_fleet.enforcement.spared.exemptions import exemptions
from vedette_fleet.enforcement.thresholds import store
from vedette_fleet.enforcement.thresholds.verdicts import ENFORCED, Objection, Track, Verdict, judge
from vedette_runtime.db.transaction import Transaction
from vedette_schema.attacks import KNOWN_FACTOR
from vedette_schema.blocks import Block
from vedette_schema.fleet import Agent
from vedette_schema.ranges import RangeSet
from vedette_schema.thresholds import BlockRule, counted_as, network_of, reached
from vedette_schema.wire import Timestamp


async def verdicts(
    tx: Transaction,
    agent: Agent,
    track: Track,
    rules: Mapping[str, list[BlockRule]],
    attackers: Mapping[str, set[str]],
    at: Timestamp,
) -> dict[str, Verdict]:
    """The verdict on each attacker that has reached a threshold. Both mappings go by trigger."""
    found: dict[str, Verdict] = {}
    for trigger in sorted(rules.keys() & attackers.keys()):
        values = await _counted_as(tx, agent.org_id, attackers[trigger])
        for value, verdict in (await _judged(tx, agent, track, rules[trigger], values, at)).items():
            if value not in found or verdict.weight > found[value].weight:
                found[value] = verdict
    return found


async def is_still_earned(tx: Transaction, block: Block, rule: BlockRule) -> bool:
    """Whether the events that count now would have reached the threshold when it was made."""
    tally = _tally(block.org_id, ENFORCED, [rule], block.created_at)
    return bool(await store.records(tx, [block.value], tally))


async def _judged(
    tx: Transaction,
    agent: Agent,
    track: Track,
    rules: list[BlockRule],
    values: list[str],
    at: Timestamp,
) -> dict[str, Verdict]:
    now, tally = at.timestamp(), _tally(agent.org_id, track, rules, at)
    here = replace(tally, agent_id=agent.id)
    records = await store.records(tx, values, here if track.scope == "host" else tally)
    over = {each.value: met for each in records if (met := reached(rules, each.times, now))}
    objections = await _objections(tx, agent.org_id, [each for each in over if "/" not in each])
    known = [address for address, each in objections.items() if each.is_known]
    higher = replace(here, most=tally.most * KNOWN_FACTOR)
    on_this_host = {each.value: each.times for each in await store.records(tx, known, higher)}
    return {
        each.value: judge(
            each.value,
            over[each.value],
            objections.get(each.value),
            partial(list, on_this_host.get(each.value, ())),
            each.previous,
            now,
        )
        for each in records
        if each.value in over
    }


def _tally(org_id: str, track: Track, rules: list[BlockRule], now: Timestamp) -> store.Tally:
    since = now - timedelta(seconds=max(each.window for each in rules))
    counts = [int(each.threshold) for each in rules]
    return store.Tally(org_id, track, rules[0].trigger, since, min(counts), max(counts))


async def _counted_as(tx: Transaction, org_id: str, addresses: set[str]) -> list[str]:
    if not (networks := sorted(set(filter(None, map(network_of, addresses))))):
        return list(addresses)
    allowed = [each.value for each in await allowlist.of(tx, org_id) if each.type == "ip"]
    spared = RangeSet.of([*allowed, *await store.spared_in(tx, org_id, networks, tx.now)])

    def holds_spared(network: str) -> bool:
        return spared.overlaps(network) or protected().overlaps(network)

    return list({counted_as(each, holds_spared) for each in addresses})


async def _objections(tx: Transaction, org_id: str, addresses: list[str]) -> dict[str, Objection]:
    exempt = await exemptions(tx, org_id, addresses, tx.now) if addresses else {}
    return {
        address: Objection(found[0].reason, found[0].kind == "known")
        for address, found in exempt.items()
        if found
    }

"""Stores sign-ins, and acts on whether each is a user's or an attacker's."""

from collections.abc import Iterable

from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.policies.assignment import EffectivePolicy, in_force
from vedette_fleet.enforcement.spared import store as spared
from vedette_fleet.enforcement.spared.exemptions import exemptions
from vedette_fleet.enforcement.thresholds.counting import is_still_earned
from vedette_fleet.enforcement.thresholds.verdicts import ENFORCED, by_track
from vedette_fleet.fields import one_address
from vedette_fleet.records.attacks import store as attacks
from vedette_fleet.records.threats.store import ThreatRow
from vedette_fleet.telemetry.sign_ins import detection, store
from vedette_fleet.telemetry.sign_ins.detection import History, SignIn
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid, NotFound
from vedette_schema.attacks import ATTACK_WINDOW, BRUTE_FORCE, KNOWN_FOR
from vedette_schema.events import WithdrawalRequested
from vedette_schema.fleet import Agent, AgentEvent
from vedette_schema.policies import Rule
from vedette_schema.ranges import RangeSet
from vedette_schema.wire import Timestamp, not_after

_LONGEST_NAME = 255
_LATE = "Somebody had signed in from the address before, as a host reported late."


def read(event: AgentEvent, agent: Agent, stored_id: str, field: str, now: Timestamp) -> SignIn:
    details = event.details
    address, user = details.get("clientIp", details.get("sourceIp")), details.get("user")
    if not isinstance(address, str) or not isinstance(user, str):
        raise Invalid(f"{field}.details: a sign_in needs clientIp and user, as text")
    service = details.get("service")
    return SignIn(
        id=stored_id,
        address=one_address(address, f"{field}.details.clientIp"),
        agent_id=agent.id,
        hostname=agent.hostname,
        username=user[:_LONGEST_NAME],
        service=service[:_LONGEST_NAME] if isinstance(service, str) else None,
        timestamp=not_after(now, event.timestamp),
        event_id=event.event_id,
    )


async def without_repeats(
    tx: Transaction, agent: Agent, sign_ins: list[SignIn]
) -> tuple[list[SignIn], dict[str, str]]:
    """The new sign-ins, and the stored id of each `eventId`."""
    given = [each.event_id for each in sign_ins if each.event_id]
    ids = await store.ids_of(tx, agent.id, given) if given else {}
    new = [e for e in sign_ins if not e.event_id or ids.setdefault(e.event_id, e.id) == e.id]
    return new, ids


async def take(
    tx: Transaction,
    agent: Agent,
    policy: EffectivePolicy,
    new: list[SignIn],
    threats: list[ThreatRow],
) -> list[tuple[SignIn, str]]:
    """Store and judge sign-ins, after the batch's threats. Returns the break-ins with causes.

    Hosts report in any order, so when failures arrive late, the sign-ins that followed them are
    judged again.
    """
    org_id, starts = agent.org_id, _earliest((each.address, each.timestamp) for each in new)
    failed = _earliest(
        (row.attacker, row.timestamp or tx.now)
        for row in threats
        if row.attacker and row.type == BRUTE_FORCE
    )
    if new:
        await store.insert(tx, org_id, new)
    again = await store.signed_in_since(tx, org_id, failed) if failed else []
    if not (starts := _earliest([*starts.items(), *((each, failed[each]) for each in again)])):
        return []
    await tx.lock(f"sign-ins {org_id}")  # so that each batch is judged with all before it
    limits = {agent.id: detection.limits(policy.rules)}
    lead = max([ATTACK_WINDOW, *(each.window for each in limits[agent.id])])
    histories = await store.histories(tx, org_id, starts, lead)
    exempt, found = await exemptions(tx, org_id, list(starts), tx.now), []
    for history in histories:
        history.spared = any(each.kind != "known" for each in exempt[history.address])
        for agent_id in {each.agent_id for each in history.sign_ins} - limits.keys():
            limits[agent_id] = detection.limits(await _rules_of(tx, agent_id))
        found += detection.break_ins(history, limits)
    for sign_in, _ in found:
        sign_in.suspicious = True
    if found:
        await store.mark_suspicious(tx, [sign_in.id for sign_in, _ in found])
    ids = {each.id for each in new}
    await _make_known(tx, org_id, histories, ids)
    if late := [each.address for each in histories if _precedes_a_block(each, ids)]:
        await _count_again(tx, org_id, late)
    return found


def _earliest(times: Iterable[tuple[str, Timestamp]]) -> dict[str, Timestamp]:
    return dict(sorted(times, key=lambda each: each[1], reverse=True))


async def _rules_of(tx: Transaction, agent_id: str) -> list[Rule]:
    try:
        return (await in_force(tx, agent_id)).rules
    except NotFound:  # it has been removed
        return []


async def _make_known(
    tx: Transaction, org_id: str, histories: list[History], new: set[str]
) -> None:
    rows: dict[tuple[str, str], spared.SparedRow] = {}
    firsts: dict[str, Timestamp] = {}
    for history in histories:
        judged = [each for each in history.sign_ins if each.timestamp >= history.start]
        if any(each.suspicious for each in judged):
            await spared.take_back_known(tx, org_id, history.address, history.known_until)
        good = [each for each in judged if each.vouches and not each.suspicious]
        good.sort(key=lambda each: each.timestamp)
        for each in good:
            if (until := each.timestamp + KNOWN_FOR) > tx.now:
                row = spared.SparedRow(each.agent_id, org_id, "known", each.address, until)
                rows[each.agent_id, each.address] = row
        was_known = history.known_until and history.known_until > history.start
        if good and good[0].id in new and not was_known and good[0].timestamp + KNOWN_FOR > tx.now:
            firsts[history.address] = good[0].timestamp
    await spared.add(tx, list(rows.values()))
    if firsts:
        await _undo_since(tx, org_id, firsts)


async def _undo_since(tx: Transaction, org_id: str, known_since: dict[str, Timestamp]) -> None:
    """Undo blocks and reports of addresses that, as a late sign-in shows, were already known."""
    await blocks.lock(tx, org_id)
    mistaken = [
        each
        for each in await blocks.active(tx, org_id, scope="fleet", overlapping=list(known_since))
        if each.agent_id and each.created_at > _first_within(each.value, known_since)
    ]
    await block_lifecycle.end(tx, org_id, mistaken, "lifted", _LATE)
    for address in await attacks.forget_begun_after(tx, org_id, known_since):
        tx.emit(WithdrawalRequested(org_id, address, tx.now))


def _first_within(blocked: str, times: dict[str, Timestamp]) -> Timestamp:
    within = RangeSet.of([blocked])
    return min(at for address, at in times.items() if within.overlaps(address))


def _precedes_a_block(history: History, new: set[str]) -> bool:
    return any(each.ended_at is None and each.agent_id for each in history.blocks) and any(
        each.id in new and not each.suspicious for each in history.sign_ins
    )


async def _count_again(tx: Transaction, org_id: str, addresses: list[str]) -> None:
    """Lift rules' blocks that are below their threshold now that a sign-in has cleared failures."""
    await blocks.lock(tx, org_id)
    for block in await blocks.active(tx, org_id, scope="fleet", overlapping=addresses):
        enforced = by_track(await _rules_of(tx, block.agent_id) if block.agent_id else [])
        for rule in enforced.get(ENFORCED, {}).get(BRUTE_FORCE, []):
            if rule.summary == block.reason:
                if not await is_still_earned(tx, block, rule):
                    await block_lifecycle.end(tx, org_id, [block], "lifted", _LATE)
                break

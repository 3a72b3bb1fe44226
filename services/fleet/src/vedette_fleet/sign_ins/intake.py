"""Stores sign-ins, and judges whether each is a user's or an attacker's."""

import math
from datetime import timedelta

from vedette_fleet.blocks import store as blocks
from vedette_fleet.fields import one_address
from vedette_fleet.policies.rules import configs, duration
from vedette_fleet.sharing import store as attacks
from vedette_fleet.sign_ins import store
from vedette_fleet.sign_ins.store import SignIn
from vedette_fleet.spared import store as spared
from vedette_fleet.spared.exemptions import exemptions
from vedette_fleet.threats.store import Row
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid
from vedette_schema.attacks import (
    ATTACK_ATTEMPTS,
    BRUTE_FORCE,
    KNOWN_FACTOR,
    KNOWN_FOR,
    SUSPICIOUS_SIGN_IN,
)
from vedette_schema.fleet import Agent, AgentEvent
from vedette_schema.policies import BlockIpConfig, Rule
from vedette_schema.wire import Timestamp, not_after

_LONGEST_NAME = 255
_CLOCK_DIFFERENCE = timedelta(minutes=1)


def read(event: AgentEvent, stored_id: str, field: str, now: Timestamp) -> SignIn:
    details = event.details
    address, user = details.get("clientIp", details.get("sourceIp")), details.get("user")
    if not isinstance(address, str) or not isinstance(user, str):
        raise Invalid(f"{field}.details: a sign_in needs clientIp and user, as text")
    service = details.get("service")
    return SignIn(
        id=stored_id,
        address=one_address(address, f"{field}.details.clientIp"),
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


async def take(tx: Transaction, agent: Agent, rules: list[Rule], new: list[SignIn]) -> list[Row]:
    """Call once the batch's failures are stored. Returns an event for each suspicious sign-in."""
    addresses = list({each.address for each in new})
    records = await store.records_of(tx, agent.org_id, addresses)
    exempt = await exemptions(tx, agent.org_id, addresses, tx.now)
    trusted = {address for address, found in exempt.items() if found}
    vouches, alarms = await store.vouches(tx, agent.id), []
    known_until: dict[str, Timestamp] = {}
    unstored: list[SignIn] = []
    for each in sorted(new, key=lambda each: (each.timestamp, each.id)):
        record = records[each.address]
        if record.has_failed and unstored:
            await store.insert(tx, agent, unstored)  # they may clear some of those failures
            unstored = []
        if cause := await _suspicion(tx, agent, rules, each, record, each.address in trusted):
            each.suspicious = True
            alarms.append(_alarm(each, cause))
        elif vouches and each.service in ("ssh", "sshd") and each.timestamp + KNOWN_FOR > tx.now:
            trusted.add(each.address)
            known_until[each.address] = each.timestamp + KNOWN_FOR
        unstored.append(each)
    await store.insert(tx, agent, unstored)
    rows = [spared.Row(agent.id, agent.org_id, "known", *each) for each in known_until.items()]
    await spared.add(tx, rows)
    return alarms


async def _suspicion(
    tx: Transaction,
    agent: Agent,
    rules: list[Rule],
    sign_in: SignIn,
    record: store.Record,
    trusted: bool,
) -> str | None:
    """A `trusted` address is known or spared: listings do not hold, and thresholds are higher."""
    if record.blocked_at and record.blocked_at < sign_in.timestamp + _CLOCK_DIFFERENCE:
        return "The address is blocked."
    if record.listed and not trusted:
        return "Intel lists the address."
    if not record.has_failed:
        return None
    factor, before = KNOWN_FACTOR if trusted else 1, (sign_in.timestamp, sign_in.id)
    attempts = await attacks.most_attempts(tx, agent.org_id, sign_in.address, before)
    if attempts >= ATTACK_ATTEMPTS * factor:
        return f"The address had failed {attempts} times on one host within the hour."
    for rule in configs(rules, "block_ip", BlockIpConfig):
        trigger = rule.trigger or (BRUTE_FORCE if rule.scope == "host" else None)
        if trigger == BRUTE_FORCE and (window := duration(rule.window)):
            host = agent.id if trusted or rule.scope == "host" else None
            threshold, since = math.ceil(rule.threshold) * factor, sign_in.timestamp - window
            tally = blocks.Tally(trigger, threshold, since, host, before)
            if await blocks.over_threshold(tx, agent.org_id, [sign_in.address], tally):
                return f"The address was past a threshold: {rule.summary}."
    return None


def _alarm(sign_in: SignIn, cause: str) -> Row:
    details = {"sourceIp": sign_in.address, "user": sign_in.username, "service": sign_in.service}
    return Row(
        id=sign_in.id,
        type=SUSPICIOUS_SIGN_IN,
        severity="critical",
        details=details | {"cause": cause},
        timestamp=sign_in.timestamp,
        event_id=sign_in.event_id,
        attacker=sign_in.address,
    )

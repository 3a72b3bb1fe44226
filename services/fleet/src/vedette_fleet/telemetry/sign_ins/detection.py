"""Tells a user's sign-in from a break-in, by replaying what one address has done. No I/O."""

import math
from datetime import timedelta
from typing import NamedTuple

import msgspec

from vedette_fleet.enforcement.policies.rules import configs, duration
from vedette_schema.attacks import (
    ATTACK_ATTEMPTS,
    ATTACK_WINDOW,
    BRUTE_FORCE,
    KNOWN_FACTOR,
    KNOWN_FOR,
)
from vedette_schema.blocks import BlockScope
from vedette_schema.policies import BlockIpConfig, Rule
from vedette_schema.wire import EPOCH, Timestamp

# A host's clock may differ from fleet's by this much, and its log may count in whole seconds.
_MARGIN = timedelta(seconds=6)
LISTED = "Intel lists the address."


class Failure(msgspec.Struct, gc=False):
    id: str
    address: str
    agent_id: str
    username: str | None
    timestamp: Timestamp
    attempts: int
    retried: bool = False  # a program with a stale password may have repeated it


class SignIn(msgspec.Struct, kw_only=True):
    id: str
    address: str
    agent_id: str
    hostname: str
    username: str
    service: str | None
    timestamp: Timestamp
    event_id: str | None
    suspicious: bool = False
    vouches: bool = False  # it makes the address known: over SSH, with no --no-vouch


class BlockPeriod(msgspec.Struct):
    address: str
    scope: BlockScope
    agent_id: str | None
    created_at: Timestamp
    ended_at: Timestamp | None
    of_range: bool = False  # it is of a range around the address


class History(msgspec.Struct):
    """What one address has done. Sign-ins from `start` on are judged, and the rest is context."""

    address: str
    start: Timestamp
    known_until: Timestamp | None  # as earned by the sign-ins before `start`
    listed_at: Timestamp | None
    spared: bool = False
    failures: list[Failure] = []
    sign_ins: list[SignIn] = []
    blocks: list[BlockPeriod] = []


class Limit(NamedTuple):
    threshold: int
    window: timedelta
    scope: BlockScope
    summary: str


def limits(rules: list[Rule]) -> list[Limit]:
    return [
        Limit(math.ceil(rule.threshold), window, rule.scope, rule.summary)
        for rule in configs(
            [each for each in rules if not each.simulates], "block_ip", BlockIpConfig
        )
        if rule.trigger == BRUTE_FORCE or (rule.trigger is None and rule.scope == "host")
        if (window := duration(rule.window))
    ]


def break_ins(
    history: History, limits_by_agent: dict[str, list[Limit]]
) -> list[tuple[SignIn, str]]:
    """The sign-ins that turn out to be suspicious, each with the cause."""
    events: list[Failure | SignIn] = [*history.failures, *history.sign_ins]
    uncleared: list[Failure] = []
    found, known_until = [], history.known_until or EPOCH
    for event in sorted(events, key=lambda each: (each.timestamp, each.id)):
        if isinstance(event, Failure):
            uncleared.append(event)
        elif not event.suspicious:
            trusted, own = (
                history.spared or known_until > event.timestamp,
                limits_by_agent[event.agent_id],
            )
            if event.timestamp >= history.start and (
                cause := _cause(history, event, uncleared, own, trusted)
            ):
                found.append((event, cause))
                continue
            uncleared = [each for each in uncleared if each.username != event.username]
            known_until = event.timestamp + KNOWN_FOR if event.vouches else known_until
    return found


def _cause(
    history: History, sign_in: SignIn, failures: list[Failure], rules: list[Limit], trusted: bool
) -> str | None:
    """Why a sign-in is suspicious, or None if it is not.

    A `trusted` address is known or spared: intel's listings and blocks of ranges are ignored, and
    thresholds are higher.
    """
    at, factor = sign_in.timestamp, KNOWN_FACTOR if trusted else 1
    if any(_is_in_force(block, at) for block in history.blocks if not (trusted and block.of_range)):
        return "The address is blocked."
    if history.listed_at and history.listed_at < at + _MARGIN and not trusted:
        return LISTED
    failures = _without_neighbours_retries(failures, sign_in.username)
    by_host: dict[str, int] = {}
    for each in failures:
        if each.timestamp >= at - ATTACK_WINDOW:
            by_host[each.agent_id] = by_host.get(each.agent_id, 0) + each.attempts
    if (attempts := max(by_host.values(), default=0)) >= ATTACK_ATTEMPTS * factor:
        return f"The address had failed {attempts} times on one host within the hour."
    for rule in rules:
        host = sign_in.agent_id if trusted or rule.scope == "host" else None
        since = max([at - rule.window, *_ends(history.blocks, rule, sign_in)])
        count = sum(each.timestamp > since and host in (None, each.agent_id) for each in failures)
        if count >= rule.threshold * factor:
            return f"The address was past a threshold: {rule.summary}."
    return None


def _without_neighbours_retries(failures: list[Failure], user: str) -> list[Failure]:
    """Keep only the latest of each other user's: many phones share a carrier's address."""
    kept, latest = [], {}
    for each in failures:
        if each.retried and each.username != user:
            latest[each.agent_id, each.username] = each
        else:
            kept.append(each)
    return [*kept, *latest.values()]


def _is_in_force(block: BlockPeriod, at: Timestamp) -> bool:
    if block.ended_at is None:
        # A rule's block needs no margin, since the failures that caused it are counted too.
        return block.created_at <= (at if block.agent_id else at + _MARGIN)
    return block.created_at <= at < block.ended_at - _MARGIN


def _ends(blocks: list[BlockPeriod], rule: Limit, sign_in: SignIn) -> list[Timestamp]:
    """When the address's earlier blocks ended. A rule counts failures only after the last."""
    return [
        each.ended_at
        for each in blocks
        if each.ended_at and each.created_at <= sign_in.timestamp + _MARGIN
        if each.agent_id or not each.of_range
        if each.scope == rule.scope and (rule.scope == "fleet" or each.agent_id == sign_in.agent_id)
    ]

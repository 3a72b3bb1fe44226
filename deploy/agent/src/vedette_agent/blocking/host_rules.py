"""Carries out the rules of scope host, sparing all that fleet's rules spare."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable
from itertools import chain

from msgspec.structs import replace

from vedette_agent.addresses import addresses
from vedette_agent.blocking.attempts import Attempts
from vedette_agent.blocking.protection_state import ProtectionState
from vedette_schema import ip
from vedette_schema.attacks import (
    ATTACK_ATTEMPTS,
    ATTACK_WINDOW,
    BRUTE_FORCE,
    KNOWN_FACTOR,
    KNOWN_FOR,
    SIGN_IN,
)
from vedette_schema.blocks import HostBlock
from vedette_schema.fleet import AgentEvent
from vedette_schema.ranges import RangeSet
from vedette_schema.thresholds import (
    PERMANENT,
    BlockRule,
    Term,
    counted_as,
    network_of,
    reached,
    strictest,
)
from vedette_schema.wire import Timestamp

MAX_KEPT = 10_000
MAX_FAILURES = 100_000
# How long a delivered sign-in still counts here. By then even a polling agent has fleet's verdict.
VERDICT_SECONDS = 120

log = logging.getLogger(__name__)


class HostRules:
    """Changes the host's own blocks in `state`. Times are by fleet's clock."""

    def __init__(self, state: ProtectionState, on_change: Callable[[], None]) -> None:
        self._state = state
        self._on_change = on_change
        self._attempts: defaultdict[str, Attempts] = defaultdict(Attempts)  # by the event's type
        self._spared = RangeSet([])

    def spare(self, local: list[str]) -> None:
        """Call whenever `local`, or what fleet says to spare, has changed."""
        self._spared = RangeSet.of(addresses([*local, *self._state.protected, *self._state.hosts]))
        for address in [each for each in self._state.own_blocks if self._spared.overlaps(each)]:
            self.end(address, "The address is now spared.")

    def count(self, event: AgentEvent, now: float, *, listed: bool, vouch: bool) -> None:
        """`listed` is whether fleet blocks the address of a sign-in."""
        at, user = (
            event.timestamp.timestamp() if event.timestamp else now,
            event.details.get("user"),
        )
        if event.type == SIGN_IN:
            vouch &= event.details["service"] == "ssh"
            self._count_success(
                event.details["clientIp"], user or "", at, listed=listed, vouch=vouch
            )
        elif address := event.details.get("sourceIp"):
            self._count_failure(event.type, address, user or "", at, now)

    def block_at_once(self, address: str, reason: str, duration: int, now: float) -> str | None:
        """Block without a count, or say why not."""
        if self._spared.overlaps(address) or not ip.is_public(address):
            return f"{address} is spared."
        if self._factor(address, now) > 1:
            return f"Somebody has signed in from {address}."
        if not self._blocks_of(address):
            self._block(address, reason, duration, now)
        return None

    def _count_failure(self, trigger: str, address: str, user: str, at: float, now: float) -> None:
        state = self._state
        if self._blocks_of(address) or self._spared.overlaps(address):
            return
        most = max([ATTACK_ATTEMPTS, *(math.ceil(rule.threshold) for rule in state.plan.rules)])
        kept = min(most * KNOWN_FACTOR, MAX_FAILURES)
        for each in _with_network(address):
            self._attempts[trigger].add(each, f"{address} {user}", at, kept)
        value = counted_as(address, lambda network: self._holds_spared(network, now))
        if rules := [each for each in self._crossed(trigger, value, now) if each.covers(value)]:
            previous = state.served.get(value)
            rule = strictest(rules, previous, now)
            self._block(value, rule.summary, rule.length(previous, now), now)

    def _count_success(
        self, address: str, user: str, at: float, *, listed: bool, vouch: bool
    ) -> None:
        """A sign-in from an address that is blocked or past a threshold changes nothing."""
        failures = self._attempts[BRUTE_FORCE]
        attack = ATTACK_ATTEMPTS * self._factor(address, at), at - ATTACK_WINDOW.total_seconds()
        is_past = self._crossed(BRUTE_FORCE, address, at) or failures.has_reached(address, *attack)
        if listed or self._blocks_of(address) or is_past:
            return
        for each in _with_network(address):
            failures.clear_user(each, f"{address} {user}")
        if vouch and address not in self._state.known:
            self._state.vouched[address] = at + KNOWN_FOR.total_seconds()
            if len(self._state.vouched) > MAX_KEPT:
                del self._state.vouched[next(iter(self._state.vouched))]
            self._on_change()

    def note_delivered(self, address: str, now: float) -> None:
        """Fleet has the sign-in and sees every host, so let its verdict replace ours soon."""
        if address in self._state.vouched:
            self._state.vouched[address] = now + VERDICT_SECONDS

    def unblock(self, address: str, before: float) -> None:
        """Forget the failures and the block from before a time. Later ones still count."""
        for value in _with_network(address):
            self._forget(value, before)
            if (term := self._state.served.get(value)) and term.start < before:
                del self._state.served[value]
            block = self._state.own_blocks.get(value)
            if block and block.created_at.timestamp() < before:
                self.end(value, "It was unblocked.")

    def expire(self, now: float) -> None:
        served = self._state.served
        for value, block in list(self._state.own_blocks.items()):
            if block.expires_at and block.expires_at.timestamp() <= now:
                self.end(value, None)
                if any(rule.max_duration for rule in self._state.plan.rules):
                    served[value] = Term(block.created_at.timestamp(), block.expires_at.timestamp())
                if len(served) > MAX_KEPT:
                    del served[next(iter(served))]

    def end(self, address: str, outcome: str | None) -> None:
        log.info("No longer blocking %s on this host. %s", address, outcome or "Its time is up.")
        ended = self._state.ended_blocks
        ended.append(replace(self._state.own_blocks.pop(address), outcome=outcome))
        del ended[:-MAX_KEPT]
        self._state.served.pop(address, None)
        self._on_change()

    def _factor(self, address: str, now: float) -> int:
        is_known = address in self._state.known or self._state.vouched.get(address, 0) > now
        return KNOWN_FACTOR if is_known else 1

    def _crossed(self, trigger: str, value: str, now: float) -> list[BlockRule]:
        rules = (rule for rule in self._state.plan.rules if rule.trigger == trigger)
        return reached(rules, self._attempts[trigger].times(value), now, self._factor(value, now))

    def _blocks_of(self, address: str) -> list[str]:
        return [each for each in _with_network(address) if each in self._state.own_blocks]

    def _holds_spared(self, network: str, now: float) -> bool:
        vouched = (each for each, until in self._state.vouched.items() if until > now)
        known = (network_of(each) for each in chain(self._state.known, vouched) if ":" in each)
        return self._spared.overlaps(network) or network in known

    def _forget(self, address: str, before: float = math.inf) -> None:
        for attempts in self._attempts.values():
            attempts.clear(address, before)

    def _block(self, address: str, reason: str, duration: int, now: float) -> None:
        log.info("Blocking %s on this host: %s", address, reason)
        self._forget(address)  # or one failure after the block would block it again
        self._state.own_blocks[address] = HostBlock(
            value=address,
            reason=reason,
            created_at=Timestamp.of(now),
            expires_at=Timestamp.of(now + duration) if duration < PERMANENT else None,
            policy_version=self._state.plan.version,
        )
        self._on_change()


def _with_network(value: str) -> list[str]:
    network = None if "/" in value else network_of(value)
    return [value, network] if network else [value]

"""What this host blocks: fleet's list and its own blocks, less all that it must never block."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from vedette_agent import protection_state as saved
from vedette_agent.addresses import addresses, supernets
from vedette_agent.host_rules import MAX_KEPT, HostRules
from vedette_agent.policy import Plan
from vedette_agent.sshd import Attempt
from vedette_agent.state import State
from vedette_schema.blocks import HostBlock
from vedette_schema.feeds import AgentUpdate
from vedette_schema.ranges import RangeSet

LOOPBACK = ("127.0.0.0/8", "::1")
# A smaller difference between fleet's clock and this host's may be only the network's delay.
CLOCK_TOLERANCE_SECONDS = 5


class Wanted(NamedTuple):
    version: str | None
    blocked: set[str]


class Protection:
    """Safe to share between threads. It does no I/O but `save`, so nobody waits long for it."""

    def __init__(
        self,
        state: State,
        in_force: Callable[[], set[str]],
        never: Iterable[str],
        *,
        vouches: bool = True,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.vouches = vouches
        self.clock_offset = 0.0
        self._state = state
        self._clock = clock
        self._never = addresses(never)
        self._own: set[str] = set()
        self._lock = threading.Lock()
        self._held = saved.load(state, in_force, clock())
        self._rules = HostRules(self._held, self._note_change)
        self._reported: dict[str, HostBlock] = {}
        self._pieces: dict[str, list[str]] = {}  # what is left of the listed values that are cut
        self._due, self._is_saved = 0.0, False
        if not vouches:
            self._held.vouched.clear()
        self._spare()

    @property
    def version(self) -> str | None:
        return self._held.version

    @property
    def needs_recovery(self) -> bool:
        return self._held.lost

    @property
    def plan(self) -> Plan:
        return self._held.plan

    @property
    def never_block(self) -> list[str]:
        return sorted(self._never | self._held.manager)

    def set_fleet_time(self, seconds: float) -> None:
        """Ends and windows go by fleet's clock, so a host whose own is wrong is still protected."""
        difference = seconds - self._clock()
        if abs(difference - self.clock_offset) > CLOCK_TOLERANCE_SECONDS:
            self.clock_offset = difference if abs(difference) > CLOCK_TOLERANCE_SECONDS else 0
            with self._lock:
                self._due = 0

    def set_addresses(self, own: set[str], manager: set[str] | None) -> None:
        with self._lock:
            manager = manager or self._held.manager
            if (own, manager) != (self._own, self._held.manager):
                self._own, self._held.manager = own, manager
                self._spare()

    def apply_plan(self, plan: Plan) -> None:
        with self._lock:
            for address in [] if plan.rules else list(self._held.own_blocks):
                self._rules.end(address, "The host has no rule of its own left.")
            if plan != self._held.plan:
                self._held.plan = plan
                self._note_change()

    def apply_update(self, update: AgentUpdate) -> None:
        with self._lock:
            held = self._held
            if update.version == held.version and not update.full:
                return
            allowlist, hosts, known = held.allowlist, held.hosts, held.known
            added = held.apply(update)
            if update.full or allowlist != held.allowlist:
                self._spare()
            else:
                self._cut(added)
                if hosts != held.hosts:
                    self._rules.spare(self._local)
            for address in (held.own_blocks.keys() & held.known) - known - held.vouched.keys():
                self._rules.end(address, "Somebody had signed in from the address before.")
            # Fleet's word replaces this host's own, and it has the last on what it blocks.
            for address in held.vouched.keys() & (held.known | added):
                del held.vouched[address]
            for address, at in update.unblocked.items():
                if held.unblocked.pop(address, None) != at:
                    self._rules.unblock(address, at.timestamp() + CLOCK_TOLERANCE_SECONDS)
                held.unblocked[address] = at
            held.unblocked = dict(list(held.unblocked.items())[-MAX_KEPT:])
            self._note_change()

    def count(self, attempt: Attempt, at: float) -> None:
        """`at` is by fleet's clock."""
        address, user = attempt.address, attempt.user
        with self._lock:
            if not attempt.succeeded:
                self._rules.count_failure(address, user, at, self._now())
            else:
                around = self._held.listed.intersection(supernets(address))
                listed = not all(map(self._has_ended, around))
                self._rules.count_success(address, user, at, listed=listed, vouch=self.vouches)

    def note_sign_ins_delivered(self, addresses: Iterable[str]) -> None:
        with self._lock:
            for address in addresses:
                self._rules.note_delivered(address, self._now())

    def wanted(self) -> Wanted | None:
        """What to block, or None if that is the same as at the last call."""
        with self._lock:
            held, now = self._held, self._now()
            if now < self._due:
                return None
            self._rules.expire(now)
            # Fleet's ended blocks stay held until fleet removes them, in case the clock is wrong.
            blocked = held.listed - {each for each in held.ends if self._has_ended(each)}
            for value in blocked & self._pieces.keys():
                blocked.remove(value)
                blocked.update(self._pieces[value])
            ends = [*held.ends.values(), *(each.expires_at for each in held.own_blocks.values())]
            coming = (end.timestamp() for end in ends if end and end.timestamp() > now)
            self._due = min(coming, default=math.inf)
            return Wanted(held.version, blocked.union(held.own_blocks))

    def save(self) -> bool:
        with self._lock:
            self._is_saved = self._is_saved or self._state.save(saved.FILE, self._held)
            return self._is_saved

    def unreported_blocks(self) -> list[HostBlock]:
        with self._lock:
            own = self._held.own_blocks
            return self._held.ended_blocks + [
                block for address, block in own.items() if self._reported.get(address) != block
            ]

    def note_reported(self, blocks: list[HostBlock]) -> None:
        with self._lock:
            held = self._held
            if ended := [each for each in blocks if held.own_blocks.get(each.value) != each]:
                held.ended_blocks[:] = [each for each in held.ended_blocks if each not in ended]
                self._is_saved = False
            reported = self._reported | {each.value: each for each in blocks}
            self._reported = {key: each for key, each in reported.items() if key in held.own_blocks}

    def report_again(self) -> None:
        with self._lock:
            self._reported = {}

    def recover_blocks(self, blocks: list[HostBlock]) -> None:
        """Take back from fleet the host's own blocks, which were lost with its file."""
        with self._lock:
            found = {each.value: each for each in blocks if addresses([each.value]) == {each.value}}
            self._held.own_blocks = found | self._held.own_blocks
            self._held.lost = False
            self._spare()

    @property
    def _local(self) -> list[str]:
        return [*LOOPBACK, *self._never, *self._own, *self._held.manager, *self._held.allowlist]

    def _now(self) -> float:
        return self._clock() + self.clock_offset

    def _has_ended(self, value: str) -> bool:
        end = self._held.ends.get(value)
        return end is not None and end.timestamp() <= self._now()

    def _spare(self) -> None:
        self._spared, self._pieces = RangeSet.of(addresses(self._local)), {}
        self._cut(self._held.listed)
        self._rules.spare(self._local)
        self._note_change()

    def _cut(self, values: set[str]) -> None:
        spared = self._spared
        self._pieces |= {each: spared.cut(each) for each in values if spared.overlaps(each)}

    def _note_change(self) -> None:
        self._due, self._is_saved = 0, False

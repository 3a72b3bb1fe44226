"""What this host blocks: fleet's list and its own blocks, less all that it must never block."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from vedette_agent import bundle
from vedette_agent.addresses import addresses
from vedette_agent.blocking.host_rules import MAX_KEPT, HostRules
from vedette_agent.blocking.state_store import StateStore
from vedette_agent.policy import Plan
from vedette_agent.state import State
from vedette_schema.attacks import SIGN_IN
from vedette_schema.blocks import BlockCreated, HostBlock
from vedette_schema.feeds import AgentUpdate
from vedette_schema.fleet import AgentEvent
from vedette_schema.ranges import RangeSet

LOOPBACK = ("127.0.0.0/8", "::1")
# A smaller difference between fleet's clock and this host's may be only the network's delay.
CLOCK_TOLERANCE_SECONDS = 5


class Wanted(NamedTuple):
    version: str | None
    blocked: set[str]  # not a copy: the next call of `wanted` changes it
    changed: set[str]  # what has joined or left it since the last call


class Protection:
    """Safe to share between threads. Only `save` does I/O, so the lock is seldom held long."""

    def __init__(
        self,
        folder: State,
        in_force: Callable[[], set[str]],
        never: Iterable[str],
        *,
        vouches: bool = True,
        clock: Callable[[], float] = time.time,
        on_change: Callable[[], object] = lambda: None,
    ) -> None:
        self.vouches = vouches
        self.clock_offset = 0.0
        self._store = StateStore(folder)
        self._on_change = on_change
        self._clock = clock
        self._never = addresses(never)
        self._own: set[str] = set()
        self._lock = threading.Lock()
        self._state = self._store.load(in_force, clock())
        self._rules = HostRules(self._state, self._note_change)
        self._reported: dict[str, HostBlock] = {}
        self._announced: dict[str, BlockCreated] = {}  # by the stream, and in no update yet
        self._pieces: dict[str, list[str]] = {}  # listed ranges without their spared parts
        self._ranges: RangeSet | None = None  # the listed ranges, worked out when needed
        self._due, self._is_saved = 0.0, False
        # The values that updates have touched since `wanted` and since `save`. None means any.
        self._undecided: set[str] | None = None
        self._unsaved: set[str] | None = None
        # As `wanted` last found them.
        self._blocked: set[str] = set()
        self._ended: set[str] = set()
        self._unlisted: set[str] = set()  # own and announced blocks, and the pieces of ranges
        if not vouches:
            self._state.vouched.clear()
        self._spare()

    @property
    def version(self) -> str | None:
        return self._state.version

    @property
    def bundle_version(self) -> str | None:
        return self._state.bundle_version

    @property
    def needs_recovery(self) -> bool:
        return self._state.lost

    @property
    def plan(self) -> Plan:
        return self._state.plan

    @property
    def knows_fleet(self) -> bool:
        return bool(self._state.manager)

    @property
    def never_block(self) -> list[str]:
        return sorted(self._never | self._state.manager)

    def set_fleet_time(self, seconds: float) -> None:
        """Expiry and counting use fleet's clock, so they work on a host whose clock is wrong."""
        difference = seconds - self._clock()
        if abs(difference - self.clock_offset) > CLOCK_TOLERANCE_SECONDS:
            self.clock_offset = difference if abs(difference) > CLOCK_TOLERANCE_SECONDS else 0
            with self._lock:
                self._due = 0

    def set_addresses(self, own: set[str], manager: set[str] | None) -> None:
        with self._lock:
            manager = manager or self._state.manager
            if (own, manager) != (self._own, self._state.manager):
                self._own, self._state.manager = own, manager
                self._spare()

    def apply_plan(self, plan: Plan) -> None:
        with self._lock:
            for address in [] if plan.rules or plan.responses else list(self._state.own_blocks):
                self._rules.end(address, "The host has no rule of its own left.")
            if plan != self._state.plan:
                self._state.plan = plan
                self._note_change()

    def apply_update(self, update: AgentUpdate) -> None:
        with self._lock:
            state = self._state
            if bundle.is_changed_by(update):
                state.bundle_version, self._is_saved = update.version, False
            if update.version == state.version and not update.full:
                return
            allowlist, hosts, known = state.allowlist, state.hosts, state.known
            touched = state.apply(update)
            if update.full:
                self._unsaved = None
            for pending in (self._undecided, self._unsaved):
                if pending is not None:
                    pending.update(touched)
            if update.full or _has_range(touched):
                self._ranges = None
            if update.full or allowlist != state.allowlist:
                self._spare()
            else:
                self._cut(touched & state.listed)
                if hosts != state.hosts:
                    self._rules.spare(self._local)
            newly_known = RangeSet.of(addresses(state.known - known - state.vouched.keys()))
            for address in list(filter(newly_known.overlaps, state.own_blocks)):
                self._rules.end(address, "Somebody had signed in from the address before.")
            # Stop vouching for an address once fleet has marked it known, or has blocked it.
            for address in [e for e in state.vouched if e in state.known or self._is_listed(e)]:
                del state.vouched[address]
            for address, at in update.unblocked.items():
                if state.unblocked.pop(address, None) != at:
                    self._rules.unblock(address, at.timestamp() + CLOCK_TOLERANCE_SECONDS)
                state.unblocked[address] = at
            state.unblocked = dict(list(state.unblocked.items())[-MAX_KEPT:])
            self._note_change()

    def announce(self, block: BlockCreated) -> None:
        """Block an address ahead of its update. Only an update says what is cut out of a range."""
        if "/" not in block.value and addresses([block.value]) == {block.value}:
            with self._lock:
                self._announced[block.value], self._due = block, 0
            self._on_change()

    def announced(self) -> set[str]:
        with self._lock:
            return set(self._announced)

    def forget_announced(self, values: Iterable[str]) -> None:
        """From now on, only updates say whether these are blocked."""
        with self._lock:
            for value in self._announced.keys() & values:
                del self._announced[value]
                self._due = 0
                self._on_change()

    def count(self, event: AgentEvent) -> None:
        """Its time is by fleet's clock."""
        with self._lock:
            listed = event.type == SIGN_IN and self._is_listed(event.details["clientIp"])
            self._rules.count(event, self._now(), listed=listed, vouch=self.vouches)

    def block(self, address: str, reason: str, duration: int) -> str | None:
        """Block an address on this host, or say why not."""
        with self._lock:
            return self._rules.block_at_once(address, reason, duration, self._now())

    def listed(self, addresses: Iterable[str]) -> set[str]:
        """Those that fleet says to block."""
        with self._lock:
            return {
                each
                for each in addresses
                if self._is_listed(each) and not self._spared.overlaps(each)
            }

    def lifelines(self) -> set[str]:
        """What an isolated host must still reach, and be reached from."""
        with self._lock:
            state, now = self._state, self._now()
            vouched = (each for each, until in state.vouched.items() if until > now)
            return addresses(
                [*self._never, *state.manager, *state.allowlist, *state.known, *vouched]
            )

    def blocks(self) -> tuple[int, list[HostBlock]]:
        """How many values fleet lists, and this host's own blocks."""
        with self._lock:
            return len(self._state.listed), list(self._state.own_blocks.values())

    def note_sign_ins_delivered(self, addresses: Iterable[str]) -> None:
        with self._lock:
            for address in addresses:
                self._rules.note_delivered(address, self._now())

    def wanted(self) -> Wanted | None:
        """What to block, or None if that is the same as at the last call."""
        with self._lock:
            state, now = self._state, self._now()
            if now < self._due:
                return None
            self._rules.expire(now)
            # An expired block is kept until fleet removes it, in case this clock is wrong.
            ended = {each for each, end in state.ends.items() if end.timestamp() <= now}
            self._announced = {
                value: each
                for value, each in self._announced.items()
                if not each.expires_at or each.expires_at.timestamp() > now
            }
            changed = self._decide(ended)
            ends = [
                *state.ends.values(),
                *(each.expires_at for each in state.own_blocks.values()),
                *(each.expires_at for each in self._announced.values()),
            ]
            coming = (end.timestamp() for end in ends if end and end.timestamp() > now)
            self._due = min(coming, default=math.inf)
            return Wanted(state.version, self._blocked, changed)

    def save(self) -> bool:
        with self._lock:
            if not self._is_saved:
                self._is_saved = self._store.save(self._state, self._unsaved)
                self._unsaved = set()
            return self._is_saved

    def unreported_blocks(self) -> list[HostBlock]:
        with self._lock:
            own = self._state.own_blocks
            return self._state.ended_blocks + [
                block for address, block in own.items() if self._reported.get(address) != block
            ]

    def note_reported(self, blocks: list[HostBlock]) -> None:
        with self._lock:
            state = self._state
            if ended := [each for each in blocks if state.own_blocks.get(each.value) != each]:
                state.ended_blocks[:] = [each for each in state.ended_blocks if each not in ended]
                self._is_saved = False
            reported = self._reported | {each.value: each for each in blocks}
            self._reported = {
                key: each for key, each in reported.items() if key in state.own_blocks
            }

    def report_again(self) -> None:
        with self._lock:
            self._reported = {}

    def recover_blocks(self, blocks: list[HostBlock]) -> None:
        """Take back from fleet the host's own blocks, which were lost with its file."""
        with self._lock:
            found = {each.value: each for each in blocks if addresses([each.value]) == {each.value}}
            self._state.own_blocks = found | self._state.own_blocks
            self._state.lost = False
            self._spare()

    @property
    def _local(self) -> list[str]:
        return [*LOOPBACK, *self._never, *self._own, *self._state.manager, *self._state.allowlist]

    def _now(self) -> float:
        return self._clock() + self.clock_offset

    def _decide(self, ended: set[str]) -> set[str]:
        """Bring `_blocked` up to date, looking only at what may differ. Returns what did."""
        listed, pieces = self._state.listed, self._pieces
        cut = (each for each in pieces if each in listed and each not in ended)
        unlisted = set(self._state.own_blocks).union(*(pieces[each] for each in cut))
        unlisted.update(each for each in self._announced if not self._spared.overlaps(each))
        if _has_range(ended ^ self._ended):
            self._ranges = None
        doubtful = listed | self._blocked if self._undecided is None else self._undecided
        doubtful |= (ended ^ self._ended) | (unlisted ^ self._unlisted)
        changed = {
            each
            for each in doubtful
            if (each in self._blocked)
            != (each in unlisted or (each in listed and each not in ended and each not in pieces))
        }
        self._blocked ^= changed
        self._undecided, self._ended, self._unlisted = set(), ended, unlisted
        return changed

    def _is_listed(self, address: str) -> bool:
        if self._ranges is None:
            listed = self._state.listed
            self._ranges = RangeSet.of(e for e in listed if "/" in e and not self._has_ended(e))
        is_listed = address in self._state.listed and not self._has_ended(address)
        return is_listed or self._ranges.overlaps(address)

    def _has_ended(self, value: str) -> bool:
        end = self._state.ends.get(value)
        return end is not None and end.timestamp() <= self._now()

    def _spare(self) -> None:
        """Take what must never be blocked out of every listed value."""
        self._spared, self._pieces = RangeSet.of(addresses(self._local)), {}
        self._undecided = None
        self._cut(self._state.listed)
        self._rules.spare(self._local)
        self._note_change()

    def _cut(self, values: set[str]) -> None:
        spared = self._spared
        self._pieces |= {each: spared.cut(each) for each in values if spared.overlaps(each)}

    def _note_change(self) -> None:
        self._due, self._is_saved = 0, False
        self._on_change()


def _has_range(values: set[str]) -> bool:
    return any("/" in each for each in values)

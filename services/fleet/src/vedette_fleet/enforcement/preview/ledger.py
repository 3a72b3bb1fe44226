"""One track's counts and blocks in a preview: what the database holds when enforcing. No I/O."""

from bisect import bisect_right, insort
from collections import defaultdict
from dataclasses import dataclass

from vedette_fleet.enforcement.preview.store import Event, Host, SignIn
from vedette_fleet.enforcement.thresholds.verdicts import Track, Verdict
from vedette_schema.attacks import BRUTE_FORCE
from vedette_schema.thresholds import PERMANENT, BlockRule, Term, reached


@dataclass(slots=True)
class Outcome:
    """A block that would have been made."""

    value: str
    track: Track
    host: Host
    rule: BlockRule
    start: float
    end: float
    previous: Term | None
    is_final: bool = False  # nothing can change its end, so its attacker's events need no counting
    is_over: bool = False
    was_lifted: bool = False

    @property
    def is_permanent(self) -> bool:
        return self.end - self.start >= PERMANENT - 1


class Ledger:
    """`rules` are those of every host that counts here."""

    def __init__(self, track: Track, rules: list[BlockRule], outcomes: list[Outcome]) -> None:
        self.track, self._rules, self._outcomes = track, rules, outcomes
        self.windows = {
            trigger: max(each.window for each in rules if each.trigger == trigger)
            for trigger in {each.trigger for each in rules}
        }
        self.latest: dict[str, Outcome] = {}
        self._times: dict[str, dict[str, list[float]]] = {each: {} for each in self.windows}
        # For attackers from which somebody has signed in, each event's user and host matter too.
        self._events: defaultdict[str, list[Event]] = defaultdict(list)

    def add(self, value: str, event: Event, now: float, *, signed_in: bool) -> list[float] | None:
        """Returns the times of the attacker's events of that type, unless this one is left out."""
        at = event[5]
        if block := self.latest.get(value):
            if now > block.end and not block.is_over:
                self._begin_again(block)
            if block.is_over:
                if at <= block.end - 1 or now <= block.end:
                    return None
            elif block.is_final:
                return None
        of_type = self._times[event[2]]
        if times := of_type.get(value):
            insort(times, at)
        else:
            of_type[value] = times = [at]
        if signed_in:
            self._events[value].append(event)
        return times

    def times(self, value: str, trigger: str, now: float) -> list[float]:
        if (block := self.latest.get(value)) and now > block.end and not block.is_over:
            self._begin_again(block)
        return self._times[trigger].get(value, [])

    def cleared_by(self, sign_in: SignIn) -> list[float]:
        return sorted(e[5] for e in self._events[sign_in.address] if is_cleared_by(e, sign_in))

    def on_host(self, value: str, trigger: str, agent_id: str) -> list[float]:
        return sorted(e[5] for e in self._events[value] if (e[1], e[2]) == (agent_id, trigger))

    def previous(self, value: str) -> Term | None:
        if (block := self.latest.get(value)) is None or block.was_lifted:
            return None
        return Term(block.start, block.end) if block.is_over else block.previous

    def lengthen(self, value: str, verdict: Verdict, *, signed_in: bool) -> bool:
        """Returns whether a block is in force."""
        if (block := self.latest.get(value)) is None or block.is_over:
            return False
        if self.track.scope == "fleet":
            block.end = max(block.end, block.start + verdict.seconds)
        longest = max(each.length(block.previous, block.start) for each in self._rules)
        is_longest = not signed_in and block.end >= block.start + longest
        block.is_final = is_longest or self.track.scope == "host"
        return True

    def block(self, value: str, verdict: Verdict, host: Host, now: float) -> None:
        end, previous = now + verdict.seconds, self.previous(value)
        self.latest[value] = Outcome(value, self.track, host, verdict.rule, now, end, previous)
        self._outcomes.append(self.latest[value])

    def blocks(self, value: str, at: float) -> bool:
        block = self.latest.get(value)
        return block is not None and block.start <= at < block.end

    def clear(self, value: str, sign_in: SignIn) -> None:
        """Forget the failures that the user made before signing in."""
        kept = []
        for event in self._events[value]:
            if is_cleared_by(event, sign_in):
                self._times[BRUTE_FORCE][value].remove(event[5])
            else:
                kept.append(event)
        self._events[value] = kept

    def lift_if_mistaken(self, value: str, known_since: float | None, now: float) -> None:
        """As fleet does when a sign-in from before a block is reported after it."""
        block = self.latest.get(value)
        if block is None or block.end <= now or self.track.simulated:
            return
        is_mistaken = known_since is not None and block.start > known_since
        if self.track.scope == "fleet" and block.rule.trigger == BRUTE_FORCE:
            times = self._times[BRUTE_FORCE].get(value, [])
            is_mistaken |= not reached([block.rule], times, block.start)
        if is_mistaken:
            block.end, block.was_lifted = now, True

    def forget_old(self, now: float) -> int:
        """Returns how many attackers are still being counted."""
        for trigger, attackers in self._times.items():
            for value in attackers.keys() - self._events.keys():
                times = attackers[value]
                del times[: bisect_right(times, now - self.windows[trigger])]
                if not times:
                    del attackers[value]
        return sum(map(len, self._times.values()))

    def _begin_again(self, block: Outcome) -> None:
        block.is_over = True
        self._events.pop(block.value, None)
        for attackers in self._times.values():
            attackers.pop(block.value, None)


def is_cleared_by(event: Event, sign_in: SignIn) -> bool:
    event_id, _, kind, address, user, at, _ = event
    is_hers = (kind, address, user) == (BRUTE_FORCE, sign_in.address, sign_in.user)
    return is_hers and (at, event_id) < (sign_in.at, sign_in.id)

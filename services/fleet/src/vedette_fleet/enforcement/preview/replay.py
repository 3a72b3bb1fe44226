"""Gives stored events to the rules in the order in which fleet received them. No I/O."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from vedette_fleet.enforcement.preview.ledger import Ledger, Outcome, is_cleared_by
from vedette_fleet.enforcement.preview.sparing import Sparing
from vedette_fleet.enforcement.preview.store import Event, Host, SignIn
from vedette_fleet.enforcement.thresholds.verdicts import (
    ENFORCED,
    MOST_AN_HOUR,
    Track,
    Verdict,
    judge,
)
from vedette_fleet.records.threats.store import receipt_time
from vedette_runtime.errors import Invalid
from vedette_schema.attacks import BRUTE_FORCE
from vedette_schema.thresholds import BlockRule, network_of, reached

# Counts and blocks held at once, at a few hundred bytes each.
MAX_HELD = 500_000
_EVENTS_BETWEEN_SWEEPS = 100_000
_NEVER = "~"  # it sorts after every id
_IN_BATCH = 3  # the digits at the end of an id, which give an event's place in its batch
Rules = Mapping[Track, Mapping[str, list[BlockRule]]]


class _Station(NamedTuple):
    """Where one host's events are counted, by type, and under which of its rules."""

    host: Host
    ledgers: list[Ledger]
    routes: dict[str, list[tuple[Ledger, list[BlockRule]]]]

    def rules(self, ledger: Ledger, kind: str) -> list[BlockRule]:
        return next((rules for each, rules in self.routes.get(kind, ()) if each is ledger), [])


class Replay:
    """The host whose id is empty stands for all that are unknown."""

    def __init__(
        self, hosts: list[tuple[Host, Rules]], spared: list[str], sign_ins: list[SignIn]
    ) -> None:
        self.outcomes: list[Outcome] = []
        self._hosts = {host.id: (host, rules) for host, rules in hosts}
        self._sparing, self._sign_ins = Sparing(spared, sign_ins), deque(sign_ins)
        distinct = {id(rules): rules for _, rules in hosts}.values()
        self._shared = [
            Ledger(track, rules, self.outcomes)
            for track in (ENFORCED, Track("fleet", simulated=True))
            if (rules := [rule for each in distinct for rule in _of(each, track)])
        ]
        self._stations: dict[str, _Station] = {}
        self._cleared: defaultdict[tuple[str, str | None], list[SignIn]] = defaultdict(list)
        self._caused: defaultdict[tuple[str, Track], deque[float]] = defaultdict(deque)
        self._unswept = 0
        # Fleet judges a batch once it is whole. These wait for that, each with its last event.
        self._waiting: dict[tuple[Ledger, str, str], Event] = {}
        self._batch_end = _NEVER
        self._due = ""  # the id after which a batch ends or a sign-in comes

    def take(self, events: list[Event]) -> None:
        sparing, stations = self._sparing, self._stations
        for event in events:
            event_id, agent_id, kind, address, _, at, received = event
            if event_id > self._due:
                self._catch_up(event_id)
            station = stations.get(agent_id) or self._station(agent_id)
            value = sparing.counted_as(address, received) if ":" in address else address
            signed_in = value in sparing.signed_in or (
                ":" in value and network_of(address) in sparing.signed_in
            )
            for ledger, rules in station.routes.get(kind, ()):
                # A host counts as it reads its log, even if fleet hears of that only later.
                now = at if (on_host := ledger.track.scope == "host") else received
                if signed_in:
                    times = self._add_with_care(ledger, value, event, now)
                else:
                    times = ledger.add(value, event, now, signed_in=False)
                if on_host:
                    if times and reached(rules, times, now):
                        self._act(ledger, value, self._judge(ledger, value, event, now), event, now)
                elif signed_in or (times and reached(rules, times, now)):
                    self._waiting[ledger, address, kind] = event
                    self._batch_end = event_id[:-_IN_BATCH] + _NEVER
                    self._due = min(self._due, self._batch_end)
        self._unswept += len(events)
        if self._unswept >= _EVENTS_BETWEEN_SWEEPS:
            self._sweep(events[-1][6])

    def finish(self) -> None:
        self._catch_up(_NEVER)

    def _catch_up(self, event_id: str) -> None:
        while self._sign_ins and self._sign_ins[0].id < event_id:
            if self._sign_ins[0].id > self._batch_end:
                self._end_batch()
            self._take_sign_in(self._sign_ins.popleft())
        if event_id > self._batch_end:
            self._end_batch()
        self._due = min(self._batch_end, self._sign_ins[0].id if self._sign_ins else _NEVER)

    def _end_batch(self) -> None:
        found: dict[tuple[str, Ledger], tuple[Verdict, Event]] = {}
        for (ledger, address, _), event in self._waiting.items():
            value = self._sparing.counted_as(address, event[6])
            if verdict := self._judge(ledger, value, event, event[6]):
                other = found.get((value, ledger))
                if not other or verdict.weight > other[0].weight:
                    found[value, ledger] = verdict, event
        for value, ledger in sorted(found, key=lambda each: each[0]):
            verdict, event = found[value, ledger]
            self._act(ledger, value, verdict, event, event[6])
        self._waiting, self._batch_end = {}, _NEVER

    def _add_with_care(
        self, ledger: Ledger, value: str, event: Event, now: float
    ) -> list[float] | None:
        """A sign-in may have cleared it, and may yet change whether its /64 counts."""
        address, anywhere = event[3], ledger.track.scope == "fleet"
        for each in self._cleared.get((address, event[4]), ()):
            if is_cleared_by(event, each) and (anywhere or each.agent_id == event[1]):
                return None
        for other in set(_with_network(address)) - {value}:
            ledger.add(other, event, now, signed_in=True)
        return ledger.add(value, event, now, signed_in=True)

    def _judge(self, ledger: Ledger, value: str, event: Event, now: float) -> Verdict | None:
        station, kind = self._stations[event[1]], event[2]
        if not ledger.blocks(value, now) and self._is_capped(ledger, station.host, now):
            return None
        if not (met := reached(station.rules(ledger, kind), ledger.times(value, kind, now), now)):
            return None
        here = partial(ledger.on_host, value, kind, event[1])
        objection = self._sparing.objection(value, now)
        verdict = judge(value, met, objection, here, ledger.previous(value), now)
        return None if verdict.withheld else verdict

    def _act(
        self, ledger: Ledger, value: str, verdict: Verdict | None, event: Event, now: float
    ) -> None:
        host, signed_in = self._stations[event[1]].host, value in self._sparing.signed_in
        if not verdict or ledger.lengthen(value, verdict, signed_in=signed_in):
            return
        if not self._is_capped(ledger, host, now):
            if ledger.track.scope == "fleet":
                self._caused[host.origin, ledger.track].append(now)
            ledger.block(value, verdict, host, now)
            ledger.lengthen(value, verdict, signed_in=signed_in)

    def _is_capped(self, ledger: Ledger, host: Host, now: float) -> bool:
        caused = self._caused[host.origin, ledger.track]
        while caused and caused[0] <= now - 3600:
            caused.popleft()
        return len(caused) >= MOST_AN_HOUR

    def _take_sign_in(self, sign_in: SignIn) -> None:
        station = self._stations.get(sign_in.agent_id) or self._station(sign_in.agent_id)
        ledgers, values = station.ledgers, _with_network(sign_in.address)
        if sign_in.suspicious or any(self._stops(station, each, sign_in) for each in ledgers):
            return
        # The latest for each host is enough, since it clears all that the earlier ones did.
        earlier = self._cleared[sign_in.address, sign_in.user]
        earlier[:] = [e for e in earlier if e.agent_id != sign_in.agent_id or e.at > sign_in.at]
        earlier.append(sign_in)
        is_newly_known = sign_in.vouches and self._sparing.note_known(sign_in)
        for ledger in ledgers:
            for value in values:
                ledger.clear(value, sign_in)
                known_since = sign_in.at if is_newly_known else None
                ledger.lift_if_mistaken(value, known_since, receipt_time(sign_in.id))

    def _stops(self, station: _Station, ledger: Ledger, sign_in: SignIn) -> bool:
        """Whether the address is blocked, or is about to be for the user's own failures."""
        address, at = sign_in.address, sign_in.at
        if ledger.track.simulated:
            return False
        if any(ledger.blocks(each, at) for each in _with_network(address)):
            return True
        is_waiting = (ledger, address, BRUTE_FORCE) in self._waiting
        if not is_waiting or self._sparing.objection(address, at):
            return False
        return bool(reached(station.rules(ledger, BRUTE_FORCE), ledger.cleared_by(sign_in), at))

    def _station(self, agent_id: str) -> _Station:
        host, rules = self._hosts.get(agent_id) or self._hosts[""]
        own = [Ledger(e, list(_of(rules, e)), self.outcomes) for e in rules if e.scope == "host"]
        self._stations[agent_id] = station = _Station(host, self._shared + own, {})
        for ledger in station.ledgers:
            for trigger in ledger.windows:
                route = ledger, rules.get(ledger.track, {}).get(trigger, [])
                station.routes.setdefault(trigger, []).append(route)
        return station

    def _sweep(self, now: float) -> None:
        ledgers = {each for station in self._stations.values() for each in station.ledgers}
        held = sum(each.forget_old(now) for each in ledgers)
        if held + len(self.outcomes) > MAX_HELD:
            raise Invalid(
                f"since: the events make over {MAX_HELD:,} counts and blocks. Give a later time."
            )
        self._unswept = 0


def _with_network(address: str) -> list[str]:
    return list(filter(None, (address, network_of(address))))


def _of(rules: Rules, track: Track) -> Iterable[BlockRule]:
    return (rule for each in rules.get(track, {}).values() for rule in each)

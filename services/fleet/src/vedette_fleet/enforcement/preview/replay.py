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
from vedette_schema.thresholds import BlockRule, network_of, reached

# Counts and blocks held at once, at a few hundred bytes each.
MAX_HELD = 500_000
_EVENTS_BETWEEN_SWEEPS = 100_000
_IN_BATCH = 3  # the digits at the end of an id, which give an event's place in its batch
Rules = Mapping[Track, Mapping[str, list[BlockRule]]]


class _Station(NamedTuple):
    """Where one host's events are counted, by type, and under which of its rules."""

    host: Host
    ledgers: list[Ledger]
    routes: dict[str, list[tuple[Ledger, list[BlockRule]]]]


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
        self._caused: defaultdict[str, deque[float]] = defaultdict(deque)
        self._unswept = 0
        self._due = ""  # the id after which a verdict or a sign-in waits to be acted on
        self._pending: dict[tuple[str, Ledger], tuple[Verdict, Host, float]] = {}

    def take(self, events: list[Event]) -> None:
        sparing, stations = self._sparing, self._stations
        for event in events:
            event_id, agent_id, kind, address, _, at, received = event
            if event_id > self._due:
                self._begin(event_id)
            station = stations.get(agent_id) or self._station(agent_id)
            value = sparing.counted_as(address, received) if ":" in address else address
            signed_in = value in sparing.signed_in or (
                ":" in value and network_of(address) in sparing.signed_in
            )
            for ledger, rules in station.routes.get(kind, ()):
                # A host counts as it reads its log, even if fleet hears of that only later.
                now = received if ledger.track.scope == "fleet" else at
                if signed_in:
                    times = self._add_with_care(ledger, value, event, now)
                else:
                    times = ledger.add(value, event, now, signed_in=False)
                if times and (met := reached(rules, times, now)):
                    self._judge(ledger, value, met, event, station.host, now)
        self._unswept += len(events)
        if self._unswept >= _EVENTS_BETWEEN_SWEEPS:
            self._sweep(events[-1][6])

    def finish(self) -> None:
        self._begin("~")

    def _begin(self, event_id: str) -> None:
        """Fleet acts once for each batch, and takes a batch's sign-ins before its failures."""
        if self._pending:
            for value, ledger in sorted(self._pending, key=lambda each: each[0]):
                self._act(ledger, value, *self._pending[value, ledger])
            self._pending.clear()
        while self._sign_ins and self._sign_ins[0].id[:-_IN_BATCH] < event_id:
            self._take_sign_in(self._sign_ins.popleft())
        self._due = self._sign_ins[0].id[:-_IN_BATCH] if self._sign_ins else "~"

    def _add_with_care(
        self, ledger: Ledger, value: str, event: Event, now: float
    ) -> list[float] | None:
        """A sign-in may have cleared it, and may yet change whether its /64 counts."""
        address, anywhere = event[3], ledger.track.scope == "fleet"
        for each in self._cleared.get((address, event[4]), ()):
            if is_cleared_by(event, each) and (anywhere or each.agent_id == event[1]):
                return None
        for other in {address, network_of(address) or address} - {value}:
            ledger.add(other, event, now, signed_in=True)
        return ledger.add(value, event, now, signed_in=True)

    def _judge(
        self, ledger: Ledger, value: str, met: list[BlockRule], event: Event, host: Host, now: float
    ) -> None:
        if (
            ledger.track == ENFORCED
            and not ledger.blocks(value, now)
            and self._is_capped(host, now)
        ):
            return
        here = partial(ledger.on_host, value, event[2], event[1])
        objection = self._sparing.objection(value, now)
        verdict = judge(value, met, objection, here, ledger.previous(value), now)
        if verdict.withheld:
            return
        if ledger.track.scope == "host":
            self._act(ledger, value, verdict, host, now)
        elif not (other := self._pending.get((value, ledger))) or verdict.weight > other[0].weight:
            self._pending[value, ledger] = verdict, host, now
            self._due = f"{event[0][:-_IN_BATCH]}~"

    def _act(self, ledger: Ledger, value: str, verdict: Verdict, host: Host, now: float) -> None:
        signed_in = value in self._sparing.signed_in
        if ledger.lengthen(value, verdict, signed_in=signed_in):
            return
        if ledger.track == ENFORCED:
            if self._is_capped(host, now):
                return
            self._caused[host.origin].append(now)
        ledger.block(value, verdict, host, now)
        ledger.lengthen(value, verdict, signed_in=signed_in)

    def _is_capped(self, host: Host, now: float) -> bool:
        caused = self._caused[host.origin]
        while caused and caused[0] <= now - 3600:
            caused.popleft()
        return len(caused) >= MOST_AN_HOUR

    def _take_sign_in(self, sign_in: SignIn) -> None:
        ledgers = (self._stations.get(sign_in.agent_id) or self._station(sign_in.agent_id)).ledgers
        values = list(filter(None, (sign_in.address, network_of(sign_in.address))))
        enforcing = [each for each in ledgers if not each.track.simulated]
        if sign_in.suspicious or any(e.blocks(v, sign_in.at) for e in enforcing for v in values):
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


def _of(rules: Rules, track: Track) -> Iterable[BlockRule]:
    return (rule for each in rules.get(track, {}).values() for rule in each)

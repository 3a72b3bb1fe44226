"""What was spared at each moment of a preview. No I/O."""

from collections.abc import Iterable

from vedette_fleet.enforcement.blocklist.cuts import protected
from vedette_fleet.enforcement.preview.store import SignIn
from vedette_fleet.enforcement.thresholds.verdicts import Objection
from vedette_schema import ip
from vedette_schema.attacks import KNOWN_FOR
from vedette_schema.ranges import RangeSet
from vedette_schema.thresholds import counted_as, network_of

_SPARED, _KNOWN = Objection("It is spared."), Objection("It is known.", is_known=True)
_MAX_CACHED = 100_000


class Sparing:
    """The allowlist and the hosts' addresses are today's. Sign-ins count from their receipt."""

    def __init__(self, spared: Iterable[str], sign_ins: list[SignIn]) -> None:
        self._spared = RangeSet.of(spared)
        self._known_until: dict[str, float] = {}
        self._counted_as: dict[str, str] = {}
        addresses = {each.address for each in sign_ins}
        self.signed_in = addresses | set(filter(None, map(network_of, addresses)))

    def note_known(self, sign_in: SignIn) -> bool:
        """Returns whether that is new."""
        was_known = self._known_until.get(sign_in.address, 0) > sign_in.at
        for value in filter(None, (sign_in.address, network_of(sign_in.address))):
            until = sign_in.at + KNOWN_FOR.total_seconds()
            self._known_until[value] = max(until, self._known_until.get(value, 0))
        return not was_known

    def counted_as(self, address: str, now: float) -> str:
        if (value := self._counted_as.get(address)) is None:
            if len(self._counted_as) > _MAX_CACHED:
                self._counted_as.clear()
            self._counted_as[address] = value = counted_as(address, self._holds_spared)
        return address if self._known_until.get(value, 0) > now else value

    def objection(self, value: str, now: float) -> Objection | None:
        if self._holds_spared(value) or not (ip.is_public(value) or ip.is_private(value)):
            return _SPARED
        return _KNOWN if self._known_until.get(value, 0) > now else None

    def _holds_spared(self, value: str) -> bool:
        return self._spared.overlaps(value) or protected().overlaps(value)

"""The indicators in an event's details."""

from collections.abc import Mapping

import msgspec

from vedette_schema.attacks import MATCH_KEYS
from vedette_schema.indicators import Indicator, IndicatorType, InvalidIndicator, canonical
from vedette_schema.wire import Object

_ATTACKER_KEYS: Mapping[str, IndicatorType] = dict.fromkeys(
    ("sourceIp", "source_ip", "srcIp", "ip"), "ip"
)
_OTHER_KEYS: Mapping[str, IndicatorType] = {
    "destinationIp": "ip",
    "domain": "domain",
    "url": "url",
    "sha256": "hash",
    "hash": "hash",
    "fileHash": "hash",
    **dict.fromkeys(MATCH_KEYS, "hash"),
}


class Mentions(msgspec.Struct):
    attacker: Indicator | None
    others: list[Indicator]

    @classmethod
    def of(cls, details: Object) -> "Mentions":
        attackers = _read(details, _ATTACKER_KEYS)
        return cls(attackers[0] if attackers else None, _read(details, _OTHER_KEYS))

    @property
    def all(self) -> list[Indicator]:
        return [self.attacker, *self.others] if self.attacker else self.others


def _read(details: Object, keys: Mapping[str, IndicatorType]) -> list[Indicator]:
    """Read the indicators under `keys`. Invalid values and ranges are skipped, not refused."""
    found = []
    for key, kind in keys.items():
        if key in details and isinstance(text := details[key], str):
            try:
                indicator = canonical(kind, text)
            except InvalidIndicator:
                continue
            if not indicator.is_range:
                found.append(indicator)
    return found

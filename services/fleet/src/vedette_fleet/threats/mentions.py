"""The indicators in an event's details, and which of them may be shared with intel."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec

from vedette_schema.events import AgentReport
from vedette_schema.fleet import AgentEvent
from vedette_schema.indicators import (
    Indicator,
    IndicatorType,
    InvalidIndicator,
    canonical,
    is_public,
)
from vedette_schema.intel import Category
from vedette_schema.wire import Object, Timestamp

_ATTACKER_KEYS = ("sourceIp", "source_ip", "srcIp", "ip")
_OTHER_KEYS: Mapping[str, IndicatorType] = {
    "destinationIp": "ip",
    "domain": "domain",
    "url": "url",
    "sha256": "hash",
    "hash": "hash",
    "fileHash": "hash",
}
_MEANINGS: Mapping[str, tuple[Category | None, str | None]] = {
    "brute_force": ("bruteforce", "T1110"),
    "port_scan": ("scanner", "T1595"),
    "malware_detected": ("malware", None),
    "exploit_attempt": ("exploit", "T1190"),
    "privilege_escalation": ("exploit", "T1068"),
    "phishing": ("phishing", "T1566"),
}


class Mentions(msgspec.Struct):
    attacker: Indicator | None
    others: list[Indicator]

    @classmethod
    def of(cls, details: Object) -> "Mentions":
        attackers = _read(details, dict.fromkeys(_ATTACKER_KEYS, "ip"))
        return cls(next(attackers, None), list(_read(details, _OTHER_KEYS)))

    @property
    def all(self) -> list[Indicator]:
        return [self.attacker, *self.others] if self.attacker else self.others


def _read(details: Object, keys: Mapping[str, IndicatorType]) -> Iterator[Indicator]:
    """What is no indicator, or is a range, is passed over: the event is stored all the same."""
    for key, kind in keys.items():
        if isinstance(text := details.get(key), str):
            with suppress(InvalidIndicator):
                if not (indicator := canonical(kind, text)).is_range:
                    yield indicator


def reports(event: AgentEvent, mentions: Mentions, at: Timestamp) -> list[AgentReport]:
    """A public attacker, and the hash of malware. Nothing else about the host leaves fleet."""
    shared = [mentions.attacker] if mentions.attacker and is_public(mentions.attacker.value) else []
    if event.type == "malware_detected":
        shared += {each for each in mentions.others if each.type == "hash"}
    category, technique = _MEANINGS.get(event.type, (None, None))
    return [
        AgentReport(
            type=each.type,
            value=each.value,
            severity=event.severity,
            timestamp=at,
            confidence=event.confidence,
            category=category,
            technique=technique,
            weightless=event.type == "blocklist_hit",  # a listing must not feed itself
        )
        for each in shared
    ]

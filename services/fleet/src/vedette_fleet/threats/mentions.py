"""The indicators in an event's details, and which of them may be shared with intel."""

from collections.abc import Mapping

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
        attackers = _read(details, _ATTACKER_KEYS)
        return cls(attackers[0] if attackers else None, _read(details, _OTHER_KEYS))

    @property
    def all(self) -> list[Indicator]:
        return [self.attacker, *self.others] if self.attacker else self.others


def _read(details: Object, keys: Mapping[str, IndicatorType]) -> list[Indicator]:
    """What is no indicator, or is a range, is passed over: the event is stored all the same."""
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


def reports(event: AgentEvent, mentions: Mentions, at: Timestamp) -> list[AgentReport]:
    """A public attacker, and the hash of malware. Nothing else about the host leaves fleet."""
    attacker = mentions.attacker
    shared = [attacker] if attacker and is_public(attacker.value) else []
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

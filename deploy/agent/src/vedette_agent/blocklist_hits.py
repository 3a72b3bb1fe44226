"""Finds listed addresses and domains in the entries of logs."""

import hashlib
import re
from collections.abc import Iterable, Iterator

from vedette_agent.blocking.protection import Protection
from vedette_agent.bundle import Bundle
from vedette_agent.findings import Entry, Finding
from vedette_agent.recent import Recent
from vedette_schema import ip
from vedette_schema.attacks import BLOCKLIST_HIT
from vedette_schema.fleet import AgentEvent
from vedette_schema.wire import Timestamp

QUIET_SECONDS = 3600
_NAME = re.compile(r"(?<![\w.-])[\w-]++(?:\.[\w-]++)++", re.ASCII)
_IPV6 = re.compile(r"(?<![\w:.])[0-9a-f]{4}:[0-9a-f:]{2,34}+(?!\w)", re.ASCII)
# A browser's version, as in Chrome/120.0.0.0, looks like an address.
_VERSION = re.compile(r"/(?<=[a-z]/)[\d.]++")
_MAX_LABELS = 10


class BlocklistHits:
    """Reports each value once an hour for a log."""

    def __init__(self, protection: Protection, bundle: Bundle) -> None:
        self._protection = protection
        self._bundle = bundle
        self._reported: Recent[tuple[str, str], float] = Recent()

    def inspect(self, entries: list[Entry]) -> list[Finding]:
        # The agent's own messages name what it blocks.
        entries = [each for each in entries if each.program != "vedette-agent"]
        # No value spans two words, and lines share most of their words, so each is read once.
        words = set(" ".join([each.text for each in entries]).split())
        words = {each for each in words if "." in each or ":" in each}
        clients = {each.client for each in entries if each.client}
        if not (keys := self._listed(_values(" ".join(words)) | clients)):
            return []
        telling = {each for each in words if not keys.keys().isdisjoint(_values(each))}
        return [
            _finding(entry, "sourceIp" if value == entry.client else keys[value], value)
            for entry in entries
            if entry.client in keys or not telling.isdisjoint(entry.text.split())
            for value in sorted(keys.keys() & {*_values(entry.text), entry.client})
            if self._is_news(entry, value)
        ]

    def _listed(self, values: set[str]) -> dict[str, str]:
        """The listed values, each with its key in an event's details."""
        addresses = {each for each in values if ":" in each or each[-1].isdigit()}
        addresses = {
            each for each in addresses if ip.IPV4.fullmatch(each) or ip.normalise(each) == each
        }
        parents = {each: list(_with_parents(each)) for each in values - addresses}
        domains = self._bundle.listed(
            "domain", {name for each in parents.values() for name in each}
        )
        return dict.fromkeys(self._protection.listed(addresses), "destinationIp") | {
            each: "domain" for each, names in parents.items() if domains.intersection(names)
        }

    def _is_news(self, entry: Entry, value: str) -> bool:
        key = entry.log, value
        if entry.at < self._reported.get(key, 0) + QUIET_SECONDS:
            return False
        self._reported[key] = entry.at
        return True


def _values(text: str) -> set[str]:
    text = _VERSION.sub("", text.lower())
    in_six: Iterable[str | None] = map(ip.normalise, _IPV6.findall(text))
    return {*_NAME.findall(text), *filter(None, in_six)}


def _with_parents(name: str) -> Iterator[str]:
    labels = name.rsplit(".", _MAX_LABELS)
    return (".".join(labels[start:]) for start in range(len(labels) - 1))


def _finding(entry: Entry, key: str, value: str) -> Finding:
    details = {key: value, "log": entry.log, "program": entry.program}
    own_id = hashlib.blake2b(f"{entry.id} {value}".encode(), digest_size=16).hexdigest()
    return Finding(
        AgentEvent(BLOCKLIST_HIT, "low", details, Timestamp.of(entry.at), event_id=own_id)
    )

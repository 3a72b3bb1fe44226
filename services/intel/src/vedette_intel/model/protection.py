"""Decides what protects or pins a value. No I/O."""

from collections.abc import Iterable, Iterator

import msgspec

from vedette_domain.protected.builtin import Builtin
from vedette_intel.model.record import Record
from vedette_schema.indicators import Indicator, IndicatorType, parents
from vedette_schema.intel import Override
from vedette_schema.ranges import RangeSet

ALLOWLISTED = "allowlisted"


class ProtectedName(msgspec.Struct, frozen=True):
    name: str
    with_subdomains: bool


class Protection:
    def __init__(self, builtin: Builtin, allowlist: list[Override], pins: list[Override]) -> None:
        self._builtin = builtin
        self._allowed = {each.value: f"{ALLOWLISTED}: {each.reason}" for each in allowlist}
        self._allowed_domains = {each.value for each in allowlist if each.type == "domain"}
        self._allowed_names = [
            Indicator(each.type, each.value)
            for each in allowlist
            if each.type in ("domain", "url", "email")
        ]
        self._pinned = {each.value for each in pins}
        allowed = [
            (each.value, self._allowed[each.value]) for each in allowlist if each.type == "ip"
        ]
        self._ranges = RangeSet([*allowed, *builtin.ranges])

    def reason(self, kind: IndicatorType, value: str) -> str | None:
        if kind == "ip":
            return self._ranges.covering(value)
        for name in (value, *(parents(value) if kind == "domain" and self._allowed else ())):
            if name in self._allowed:
                return self._allowed[name]
        return self._builtin.reason(kind, value)

    def below(self, domains: Iterable[str]) -> list[ProtectedName]:
        """The protected names that blocking these domains' subdomains would catch."""
        blocked, allowed = set(domains), self._allowed_domains
        spared = []
        for name in allowed.union(self._builtin.domains):
            above = parents(name)
            if name not in blocked and not blocked.isdisjoint(above) and allowed.isdisjoint(above):
                spared.append(ProtectedName(name, with_subdomains=name in allowed))
        return sorted(spared, key=lambda each: each.name)

    def named(self) -> Iterator[tuple[Indicator, bool]]:
        """The protected domains, URLs and mailboxes, each with whether its subdomains are too."""
        for name in self._builtin.domains:
            if name not in self._allowed:
                yield Indicator("domain", name), False
        yield from ((each, each.type == "domain") for each in self._allowed_names)

    def judge(self, record: Record) -> None:
        """Set the record's protection and pin, and cut protected addresses out of a range."""
        record.protection = self.reason(record.type, record.value)
        record.pinned = record.value in self._pinned and not record.protection
        pieces = self._ranges.cut(record.value) if record.net and not record.protection else None
        record.pieces = None if pieces == [record.value] else pieces

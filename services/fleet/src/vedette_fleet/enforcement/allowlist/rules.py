"""What an allowlist covers. No I/O."""

from vedette_schema.blocks import Allowed
from vedette_schema.feeds import Blocklists
from vedette_schema.indicators import IndicatorType, parents
from vedette_schema.ranges import RangeSet


class Allowlist:
    def __init__(self, entries: list[Allowed]) -> None:
        self._entries = entries
        self._exact = {each.value for each in entries}
        self._ranges = RangeSet((each.value, each.reason) for each in entries if each.type == "ip")

    def covers(self, kind: IndicatorType, value: str) -> bool:
        if not self._entries:
            return False
        if kind == "ip":
            return self._ranges.covering(value) is not None
        return value in self._exact or (
            kind == "domain" and not self._exact.isdisjoint(parents(value))
        )

    def entries_around(self, address: str) -> list[Allowed]:
        if not self.covers("ip", address):
            return []
        return [each for each in self._entries if Allowlist([each]).covers("ip", address)]

    def cut(self, lists: Blocklists) -> Blocklists:
        if not self._entries:
            return lists
        return Blocklists(
            [piece for entry in lists.ip_blocklist for piece in self._ranges.cut(entry)],
            [name for name in lists.domain_blocklist if not self.covers("domain", name)],
            [digest for digest in lists.hash_blocklist if not self.covers("hash", digest)],
        )

"""A copy of the blocklists, which gives a lookup's verdict without asking intel."""

import csv
import re
from collections.abc import Iterable
from typing import Self

from vedette_client.intel import Intel
from vedette_schema.feeds import ListException
from vedette_schema.indicators import IndicatorType, indicator_id, parents
from vedette_schema.ranges import RangeSet
from vedette_schema.wire import Wire

_INNER_GUARD = re.compile(";'(?='*+[=+@-])")


class Match(Wire, kw_only=True):
    """The fields from `reputation` on are those of `listedAs`: the value, or what covers it."""

    value: str
    type: IndicatorType
    listed_as: str
    reputation: int
    category: str | None
    first_seen: str
    last_seen: str
    tlp: str


class Watchlist:
    def __init__(self, rows: Iterable[str], exceptions: Iterable[ListException]) -> None:
        """`rows` are the blocklists' lines in the format `csv`, without headings."""
        # A row is parsed only when it matches, which saves most of the time and memory.
        self._rows: dict[str, str] = {}
        ranges, self._url_hosts = [], set()
        self._endings: set[str] = set()
        for row in rows:
            value = _value(row)
            self._rows[value] = row
            if "://" in value:
                self._url_hosts.add(_host(value))
            elif "/" in value:
                ranges.append(value)
            elif "." in value:
                self._endings.add(value.rpartition(".")[2])
        self._endings.update(host.rpartition(".")[2] for host in self._url_hosts)
        self._ranges = RangeSet.of(ranges) if ranges else None
        self._excepted = {each.value: each.with_subdomains for each in exceptions}

    @classmethod
    def download(cls, intel: Intel) -> Self:
        """Whole lists with their details, so that no request depends on what a log holds."""
        lists = (intel.blocklist_rows(kind) for kind in ("ip", "domain", "url", "hash"))
        return cls((row for rows in lists for row in rows), intel.list_exceptions())

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, value: str) -> bool:
        return value in self._rows

    def has_urls_on(self, host: str) -> bool:
        return host in self._url_hosts

    def has_names_under(self, top_level: str) -> bool:
        return top_level in self._endings

    def excepts(self, value: str) -> bool:
        return indicator_id(value) in self._excepted

    def entry(self, kind: IndicatorType, host: str) -> str | None:
        return self.address_entry(host) if kind == "ip" else self._domain_entry(host)

    def address_entry(self, address: str) -> str | None:
        """The listed value that is this address, or the narrowest range around it."""
        if address in self._rows:
            return address
        return self._ranges.covering(address) if self._ranges else None

    def _domain_entry(self, domain: str) -> str | None:
        """The listed value that is this domain, or its nearest listed parent."""
        if domain in self._rows:
            return domain
        above = parents(domain)
        for place, parent in enumerate(above):
            if parent in self._rows:
                spared = any(self._excepted.get(indicator_id(each)) for each in above[:place])
                return None if spared or self.excepts(domain) else parent
        return None

    def match(self, kind: IndicatorType, value: str, entry: str) -> Match:
        _, _, reputation, category, first_seen, last_seen, *tlp = _cells(self._rows[entry])
        return Match(
            value=value,
            type=kind,
            listed_as=entry,
            reputation=int(reputation),
            category=category or None,
            first_seen=first_seen,
            last_seen=last_seen,
            tlp=tlp[0] if tlp else "clear",
        )


def _cells(row: str) -> list[str]:
    return next(csv.reader([row])) if row.startswith('"') else row.split(",")


def _value(row: str) -> str:
    """Without the apostrophes that keep a spreadsheet from running a cell."""
    if row[0] not in "\"'":
        return row[: row.index(",")]
    return _INNER_GUARD.sub(";", _cells(row)[0].removeprefix("'"))


def _host(url: str) -> str:
    """Of a canonical URL. Parsing each of a long list in full would take seconds."""
    host = url.split("/", 3)[2].partition("?")[0].rpartition("@")[2]
    return host[1:].partition("]")[0] if host.startswith("[") else host.split(":")[0].rstrip(".")

"""Reads a hosts file. The names are the indicators; the address is only where they are sent."""

import ipaddress
from collections.abc import Iterable, Iterator
from functools import lru_cache

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.records import details
from vedette_schema.indicators import InvalidIndicator, canonical
from vedette_schema.intel import Problem

_OWN_NAMES = {"localhost", "local", "localdomain", "broadcasthost", "0.0.0.0"}


def read(lines: Iterable[str]) -> Iterator[Item]:
    for number, line in enumerate(lines, start=1):
        text, _, comment = line.partition("#")
        words = text.lower().split()
        if not words or words[0].startswith((";", "!", "//")):
            continue
        address, *names = words
        names = [name for name in names if not _is_own(name)]
        if len(words) == 1:
            yield Problem(number, "the line is not an address followed by names")
        elif _is_sink(address):
            yield from (_item(number, name, comment) for name in names)
        elif names:
            yield Problem(number, "the line does not block: its address is not 0.0.0.0 or loopback")


def _is_own(name: str) -> bool:
    if "." not in name and name.startswith("ip6-"):
        return True
    return name in _OWN_NAMES or name.rpartition(".")[2].rstrip("46") in _OWN_NAMES


@lru_cache(maxsize=16)
def _is_sink(text: str) -> bool:
    try:
        address = ipaddress.ip_address(0 if text == "0" else text)
    except ValueError:
        return False
    # Debian gives 127.0.1.1 to the machine's own name.
    return address.is_unspecified or (address.is_loopback and text != "127.0.1.1")


def _item(number: int, name: str, comment: str) -> Item:
    try:
        return Entry(
            canonical("domain", name), about=details.commented(comment) if comment else None
        )
    except InvalidIndicator as error:
        return Problem(number, str(error))

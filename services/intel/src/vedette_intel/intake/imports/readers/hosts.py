"""Reads the names that a hosts file, or its like for dnsmasq or Unbound, sends nowhere."""

import ipaddress
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.records import details
from vedette_schema.indicators import InvalidIndicator, canonical
from vedette_schema.intel import Problem

_OWN_NAMES = {"localhost", "local", "localdomain", "broadcasthost", "0.0.0.0"}
_DNSMASQ = re.compile(r"\s*+(address|server|local) ?= ?/(\S*)/([^\s/]*+)(?:\s++#.*|\s*+)")
_UNBOUND = re.compile(r"\s*+local-(zone|data):([^#]*+)")
_BLOCKING_ZONES = {"always_nxdomain", "always_null", "always_refuse", "always_deny", "refuse"}
_BLOCKING_ZONES |= {"deny", "inform_deny", "static"}
_NO_BLOCK = "the line does not block: it forwards or answers for its names"


def read(lines: Iterable[str]) -> Iterator[Item]:
    for number, line in enumerate(lines, start=1):
        if "=" in line and (rule := _DNSMASQ.fullmatch(line.replace('"', ""))):
            yield from _dnsmasq(number, *rule.groups())
            continue
        if ":" in line and (rule := _UNBOUND.match(line)):
            yield from _unbound(number, rule[1], rule[2].replace('"', " ").split())
            continue
        text, _, comment = line.partition("#")
        words = text.lower().split()
        if not words or words[0].startswith((";", "!", "//", "server:")):
            continue
        address, *names = words
        names = [name for name in names if not _is_own(name)]
        if len(words) == 1:
            yield Problem(number, "the line is not an address followed by names")
        elif _is_sink(address):
            yield from (_item(number, name, comment) for name in names)
        elif names:
            yield Problem(number, "the line does not block: its address is not 0.0.0.0 or loopback")


def _dnsmasq(number: int, option: str, names: str, target: str) -> Iterator[Item]:
    # With any target, `server` only chooses who answers.
    if not target or (option == "address" and (target == "#" or _is_sink(target))):
        yield from (_item(number, name) for name in names.split("/") if not _is_own(name))
    else:
        yield Problem(number, _NO_BLOCK)


def _unbound(number: int, option: str, words: list[str]) -> Iterator[Item]:
    if len(words) < 2:
        yield Problem(number, "the line is not a name followed by its answer")
    elif words[-1] in _BLOCKING_ZONES if option == "zone" else _is_address_of_sink(words):
        if not _is_own(words[0].rstrip(".")) and not words[0].rstrip(".").endswith(".arpa"):
            yield _item(number, words[0])
    elif words[-1] != "redirect":  # the data on the next line says where to
        yield Problem(number, _NO_BLOCK)


def _is_address_of_sink(record: list[str]) -> bool:
    return record[-2].upper() in ("A", "AAAA") and _is_sink(record[-1])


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


def _item(number: int, name: str, comment: str = "") -> Item:
    try:
        about = details.commented(comment) if comment else None
        return Entry(canonical("domain", name), about=about)
    except InvalidIndicator as error:
        return Problem(number, str(error))

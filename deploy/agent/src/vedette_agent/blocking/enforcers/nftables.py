"""The agent's table in nftables. The table `vedette` is left to the operator and the feed."""

import errno
import re
import socket
import subprocess
import time
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from vedette_schema import ip
from vedette_schema.ranges import RangeSet

TABLE = "inet vedette_agent"
CHECK_SECONDS = 5
# Listing the elements is costly, so it is done only after a notice from the kernel, or this often.
LISTING_SECONDS = 300
# A larger change does not fit the socket's buffer in a user namespace.
BATCH = 500

# Single addresses have sets of their own, since nft reads a whole set of ranges to change it.
_SETS = ("blocked4", "blocked6", "ranges4", "ranges6")
_RULES = "; ".join(f"{'ip' if name.endswith('4') else 'ip6'} saddr @{name} drop" for name in _SETS)
_DELETE = f"table {TABLE}\ndelete table {TABLE}\n"
# Flushing a table removes its rules and keeps its elements.
_DECLARE = f"""table {TABLE}
flush table {TABLE}
table {TABLE} {{
    set blocked4 {{ type ipv4_addr; }}
    set blocked6 {{ type ipv6_addr; }}
    set ranges4 {{ type ipv4_addr; flags interval; }}
    set ranges6 {{ type ipv6_addr; flags interval; }}
    chain input {{ type filter hook input priority -10; policy accept; {_RULES}; }}
    chain forward {{ type filter hook forward priority -10; policy accept; {_RULES}; }}
}}
"""
_OWN_TABLE = re.compile(rf"^table {TABLE} \{{.*?^\}}", re.MULTILINE | re.DOTALL)
_NETLINK_NETFILTER = 12
_NFTABLES_GROUP = 1 << 6

_Elements = dict[str, set[str]]


class Nftables:
    name = "nftables"
    drops_packets = True

    def __init__(self) -> None:
        self._applied: _Elements | None = None  # None when the kernel must be asked
        self._ranges: set[str] = set()  # also those that lie inside others
        self._rules = ""
        self._check_at = self._list_at = 0.0
        self._notices = _subscribe()

    def apply(self, blocked: set[str], changed: set[str] | None = None) -> None:
        applied, self._applied = self._applied, None
        if applied is None or changed is None:
            applied, self._check_at = applied or self._prepare(), 0
            self._ranges = {value for value in blocked if "/" in value}
            wanted = _sorted_into_sets(blocked)
            differences = {name: applied[name] ^ wanted[name] for name in _SETS}
        else:
            differences = self._differences(applied, changed)
        # Ranges may not overlap, so the old ones go before the new ones come.
        for name, values in differences.items():
            _change("delete", name, values & applied[name])
            _change("add", name, values - applied[name])
            applied[name] ^= values
        # Each element of ours brings one notice, so any more may be of somebody else's change.
        if not self._notices or self._count_notices() > sum(map(len, differences.values())):
            self._check_at = 0
        self._applied = applied

    def is_intact(self) -> bool:
        applied, self._applied, now = self._applied, None, time.monotonic()
        if self._count_notices():
            self._check_at = self._list_at = 0
        if applied is None:
            return False
        if now >= self._check_at:
            self._check_at = now + CHECK_SECONDS
            if _rules() != self._rules or not _has_samples(applied):
                return False
            if now >= self._list_at:
                self._list_at = now + LISTING_SECONDS
                if _elements() != applied:
                    return False
        self._applied = applied
        return True

    def read(self) -> set[str]:
        return set[str]().union(*_elements().values())

    def remove(self) -> None:
        _nft("-f", "-", script=_DELETE)

    def _differences(self, applied: _Elements, changed: set[str]) -> _Elements:
        """The elements that each set must gain or lose."""
        ranges = {value for value in changed if "/" in value}
        differences = _sorted_into_sets(changed - ranges)
        if ranges:  # one range can hide or uncover others
            self._ranges ^= ranges
            wanted = _sorted_into_sets(self._ranges)
            differences |= {name: applied[name] ^ wanted[name] for name in ("ranges4", "ranges6")}
        return differences

    def _prepare(self) -> _Elements:
        """Put the rules right, and return the elements that are there."""
        try:
            _nft("-f", "-", script=_DECLARE)
            elements = None if "flags dormant" in _rules() else _elements()
        except OSError:  # a set or chain of the same name is of another kind
            elements = None
        if elements is None:
            _nft("-f", "-", script=_DELETE + _DECLARE)
            elements = _elements()
        self._rules, self._list_at = _rules(), time.monotonic() + LISTING_SECONDS
        return elements

    def _count_notices(self) -> int:
        """How many changes to the table the kernel has told of since the last call."""
        mentioned = 0
        while self._notices:
            try:
                mentioned += self._notices.recv(1 << 16).count(b"vedette_agent\0")
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    break
                self._check_at = self._list_at = 0  # some notices were lost
        return mentioned


def _subscribe() -> socket.socket | None:
    """Listen for the kernel's notices of changes. If we may not, periodic checks find them."""
    with suppress(OSError):
        kind = socket.SOCK_RAW | socket.SOCK_NONBLOCK
        with socket.socket(socket.AF_NETLINK, kind, _NETLINK_NETFILTER) as notices:
            notices.bind((0, _NFTABLES_GROUP))
            return notices.dup()
    return None


def _sorted_into_sets(blocked: set[str]) -> _Elements:
    sets: _Elements = {name: set() for name in _SETS}
    ranges = {value for value in blocked if "/" in value}
    for value in blocked - ranges:
        sets["blocked6" if ":" in value else "blocked4"].add(value)
    for value in RangeSet.of(ranges).outermost():
        sets["ranges6" if ":" in value else "ranges4"].add(value)
    return sets


def _command(verb: str, name: str, values: list[str]) -> str:
    return f"{verb} element {TABLE} {name} {{ {', '.join(values)} }}\n" if values else ""


def _change(verb: str, name: str, values: set[str]) -> None:
    remaining = iter(values)
    while batch := list(islice(remaining, BATCH)):
        _nft("-f", "-", script=_command(verb, name, batch))


def _has_samples(applied: _Elements) -> bool:
    """A dry run of deleting some elements of each set, which fails if one is missing."""
    script = "".join(_command("delete", name, list(islice(applied[name], 100))) for name in _SETS)
    try:
        if script:
            _nft("--check", "-f", "-", script=script)
    except OSError:
        return False
    return True


def _rules() -> str:
    # Unlike listing one table, this does not read the sets' elements.
    found = _OWN_TABLE.search(_nft("--terse", "list", "ruleset", "inet"))
    return found[0] if found else ""


def _elements() -> _Elements:
    elements: _Elements = {name: set() for name in _SETS}
    try:
        for item in msgspec.json.decode(_nft("--json", "list", "table", *TABLE.split()))[
            "nftables"
        ]:
            if "set" in item and item["set"]["name"] in elements:
                elements[item["set"]["name"]] = set(map(_value, item["set"].get("elem", ())))
    except (KeyError, TypeError, msgspec.DecodeError):
        raise OSError("the table holds what the agent did not put there") from None
    return elements


def _value(element: Any) -> str:
    text = element if isinstance(element, str) else "{addr}/{len}".format(**element["prefix"])
    return (ip.normalise(text) or text) if ":" in text else text


def _nft(*arguments: str, script: str = "") -> str:
    try:
        done = subprocess.run(
            ["nft", *arguments], input=script, capture_output=True, errors="replace", timeout=120
        )
    except FileNotFoundError:
        raise OSError("the program nft is not installed") from None
    except subprocess.TimeoutExpired:
        raise OSError("nft did not answer") from None
    if done.returncode:
        raise OSError(done.stderr.strip().partition("\n")[0][:300] or "nft failed")
    return done.stdout

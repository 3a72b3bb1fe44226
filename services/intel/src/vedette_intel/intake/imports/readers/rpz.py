"""Reads the names and addresses that a response policy zone blocks."""

import re
from collections.abc import Iterable, Iterator

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.records import details
from vedette_schema.indicators import Indicator, InvalidIndicator, canonical
from vedette_schema.intel import Problem

# What follows the owner: a lifetime and a class, both optional, then the type and the data.
_RECORD = re.compile(r"(?:\s++(?:[0-9]\w*+|in\b)){0,2}+\s++([a-z]++)\s++(\S++)")
_ACTIONS = {"cname", "a", "aaaa"}
_LETS_THROUGH = {"rpz-passthru", "rpz-tcp-only"}
_OTHER_TRIGGERS = (".rpz-client-ip", ".rpz-nsdname", ".rpz-nsip")


def read(lines: Iterable[str]) -> Iterator[Item]:
    zone = origin = ""
    continued = False
    for number, line in enumerate(lines, start=1):
        text = line.partition(";")[0].rstrip().lower()
        if continued or "(" in text:
            skip, continued = continued, ")" not in text
            if skip:
                continue
        # An indented record belongs to the owner above, which has been read.
        if not text or text[0].isspace() or text.startswith(("#", "$ttl")):
            continue
        owner = text.split(maxsplit=1)[0]
        if owner == "$origin":
            origin = _absolute(text.split()[-1], origin)
            zone = zone or origin
        elif not (record := _RECORD.match(text, len(owner))):
            yield Problem(number, "the line is not a DNS record")
        elif record[1] == "soa":
            zone = _absolute(owner, origin)
        elif record[1] in _ACTIONS and (name := _absolute(owner, origin)) != zone:
            try:
                blocked = _blocked(name.removesuffix(f".{zone}"), record[2].removesuffix("."))
                yield Entry(blocked, about=details.commented(line.partition(";")[2]))
            except InvalidIndicator as error:
                yield Problem(number, str(error))


def _absolute(name: str, origin: str) -> str:
    if name == "@":
        return origin
    # No true name is this long, and the cut keeps a chain of relative origins from growing.
    return (name if name.endswith(".") else f"{name}.{origin}").removesuffix(".")[:1024]


def _blocked(trigger: str, target: str) -> Indicator:
    # A name that points to itself is the older spelling of passthru.
    if target in _LETS_THROUGH or target == trigger:
        raise InvalidIndicator("the rule lets its name through")
    if trigger.endswith(_OTHER_TRIGGERS):
        raise InvalidIndicator("the rule is about clients or name servers")
    if trigger.endswith(".rpz-ip"):
        return canonical("ip", _network(trigger.removesuffix(".rpz-ip")))
    return canonical("domain", trigger)


def _network(trigger: str) -> str:
    """24.0.2.0.192 is 192.0.2.0/24, and 48.zz.db8.2001 is 2001:db8::/48."""
    prefix, *parts = trigger.split(".")
    parts.reverse()
    if len(parts) == 4 and "zz" not in parts:
        return f"{'.'.join(parts)}/{prefix}"
    return f"{re.sub(':?zz:?', '::', ':'.join(parts))}/{prefix}"

"""Turns one record's named fields into entries, for tables and JSON alike."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.files import tables
from vedette_intel.intake.imports.records import cells, details, markings
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_schema.indicators import Indicator, InvalidIndicator
from vedette_schema.intel import Problem
from vedette_schema.wire import Object

_TYPE_FIELDS = ("indicatortype", "ioctype", "entitytype", "observabletype", "datatype", "type")
_WITHDRAWN = {"listed": False, "deleted": True, "revoked": True}
_INACTIVE = {"active": False, "isactive": False, "online": False, "offline": True}
_INACTIVE |= {"inactive": True, "expired": True}
_STATUS_FIELDS = {"status", "state", "c2status", "urlstatus", "iocstatus", "indicatorstatus"}
_STATUS_FIELDS |= {"domainstatus", "ipstatus", "hoststatus", "active", "online"}
_GONE = {"offline", "inactive", "notactive", "down", "dead", "expired", "takendown"}
_HARMLESS = {"whitelisted", "allowlisted", "benign", "falsepositive", "allow", "allowed", "clean"}
_NEVER = re.compile(
    r"ref|link|note|comment|descr|report|author|source|file|path|name|title|version|contact"
    r"|detect|signature|famil|malware|tag|vendor|product|imphash|ja3|cert|site|page|detail"
    r"|victim|target|user|owner|analyst|sensor|mask|gateway|resolver|id$|url$|terms|licen|copyright|by$|^key|token"
)


class _Roles(msgspec.Struct, frozen=True):
    """What the fields of a record are for. The records of a file share a few of these."""

    holders: list[tuple[str, str]]  # Each field that holds indicators, with their kind.
    others: list[str]
    two_sided: bool


def keyed(pairs: Iterable[tuple[str, Any]]) -> Object:
    """The record with its field names normalised. Of two that then match, the first is kept."""
    record: Object = {}
    for name, value in pairs:
        record.setdefault(tables.key(name), value)
    return record


def read(record: Object, line: int, calendar: Calendar) -> Iterator[Item]:
    """The entries of a record with normalised names, and a problem for what is left out."""
    try:
        _refuse_withdrawn(record)
        found, causes = _indicators(record)
    except InvalidIndicator as error:
        found, causes = [], [str(error)]
    if found:
        said, marking = details.read(record, calendar), markings.within(record)
        inactive, context = _is_inactive(record), details.flag(record.get("toids")) is False
        for indicator in found:
            yield Entry(indicator, *said, inactive, context, marking, record=record)
    yield from (Problem(line, cause) for cause in causes)


def _is_inactive(record: Object) -> bool:
    statuses = (record[name] for name in _STATUS_FIELDS.intersection(record))
    return any(isinstance(each, str) and tables.key(each) in _GONE for each in statuses) or any(
        details.flag(record[name]) is _INACTIVE[name] for name in _INACTIVE.keys() & record.keys()
    )


def _refuse_withdrawn(record: Object) -> None:
    for name, withdrawn in _WITHDRAWN.items():
        if name in record and details.flag(record[name]) is withdrawn:
            raise InvalidIndicator(f"{name} is {str(withdrawn).lower()}")
    for name in ("status", "verdict", "action", "classification", "disposition"):
        if isinstance(status := record.get(name), str) and tables.key(status) in _HARMLESS:
            raise InvalidIndicator(f"its {name} is {tables.key(status)}")


def _roles(names: tuple[str, ...]) -> _Roles:
    holders = [(name, kind) for name in names if (kind := tables.kind(name))]
    # A general field outranks a typed one, and a bare "value" is the vaguest of them.
    holders.sort(key=lambda each: (each[1] != "any", each[0] == "value"))
    sides = {name[0] for name, _ in holders if name.startswith(("src", "source", "dst", "dest"))}
    general = any(kind == "any" for _, kind in holders)
    others = [name for name in names if not _NEVER.search(name)]
    return _Roles(holders, others, len(sides) == 2 and not general)


_usual_roles = lru_cache(maxsize=64)(_roles)


def _indicators(record: Object) -> tuple[list[Indicator], list[str]]:
    roles = (_usual_roles if len(record) <= 100 else _roles)(tuple(record))
    declared = next((t for n in _TYPE_FIELDS if isinstance(t := record.get(n), str) and t), None)
    if not roles.holders:
        return cells.guess([text for n in roles.others for text in _texts(record[n])], declared), []
    if roles.two_sided:
        raise InvalidIndicator("it has a source and a destination; name the bad one 'indicator'")
    if "pieces" in record and _texts(record["pieces"]):
        record = record | {"value": None}
    found: list[Indicator] = []
    causes: list[str] = []
    for name, kind in roles.holders:
        # Fields after the main indicator tend to be its host, reverse name or a link about it.
        beside = bool(found or causes) and kind not in ("hash", "cve")
        for text in _texts(record[name]):
            try:
                held = cells.read(text, declared if kind == "any" else name)
            except InvalidIndicator as error:
                causes += [] if beside else [str(error)]
                continue
            if not beside or cells.is_defanged(text):
                found += held
            elif not any(each in found[:8] for each in held):
                causes.append(f"{cells.shown(text)} may only describe the indicator beside it")
    return list(dict.fromkeys(found)), causes if found or causes else ["it holds no indicator"]


def _texts(value: Any) -> list[str]:
    values = value.values() if isinstance(value, dict) else details.listed(value)
    return [each for each in values if isinstance(each, str) and not details.is_blank(each)]

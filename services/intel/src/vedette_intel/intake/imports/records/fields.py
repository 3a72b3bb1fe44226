"""Turns one record's named fields into entries, for tables and JSON alike."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.files import ranges, remarks, tables
from vedette_intel.intake.imports.records import cells, details, markings, names
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_schema.indicators import Indicator, InvalidIndicator
from vedette_schema.intel import Problem
from vedette_schema.refang import is_defanged
from vedette_schema.wire import Object

_TYPE_FIELDS = ("indicatortype", "ioctype", "entitytype", "observabletype", "datatype", "type")
_WITHDRAWN = {"listed": False, "deleted": True, "revoked": True, "malicious": False}
_WITHDRAWN |= dict.fromkeys(("benign", "falsepositive", "whitelisted", "allowlisted"), True)
_INACTIVE = {"active": False, "isactive": False, "online": False, "offline": True}
_INACTIVE |= {"inactive": True, "expired": True}
_STATUS_FIELDS = {"status", "state", "c2status", "urlstatus", "iocstatus", "indicatorstatus"}
_STATUS_FIELDS |= {"domainstatus", "ipstatus", "hoststatus", "active", "online"}
_GONE = {"offline", "inactive", "notactive", "down", "dead", "expired", "takendown"}
_HARMLESS = {"whitelisted", "allowlisted", "benign", "falsepositive", "allow", "allowed", "clean"}
_HARMLESS |= {"safe", "good", "trusted", "fp"}
_REMARKS = re.compile(
    r"family|malware$|role|verdict|status|categor|class|type$|label|descr|comment|note|remark"
    r"|context|detail|assess|reputation|disposition|detection|threat$|^[0-9]+$"
)
_FINGERPRINTS = re.compile(r"ja[34]|jarm|hassh|imphash|thumbprint|fingerprint")
_REMEDY = "Defang it, or give it a row of its own."
_LABEL = re.compile(r"[A-Za-z][\w &/()-]{1,30}")
_NEVER = re.compile(
    r"ref|link|note|comment|descr|report|author|source|file|path|name|title|version|contact"
    r"|detect|signature|famil|malware|tag|vendor|product|imphash|ja[34]|jarm|hassh|print$|cert|site|page|detail"
    r"|victim|target|user|owner|analyst|sensor|mask|gateway|resolver|id$|url$|terms|licen|copyright|by$|^key|token"
)


class _Roles(msgspec.Struct, frozen=True):
    """What the fields of a record are for. The records of a file share a few of these."""

    holders: list[tuple[str, str]]  # Each field that holds indicators, with their kind.
    others: list[str]
    two_sided: bool
    remarks: list[str]  # These may call the record harmless.
    ends: tuple[str, str] | None  # These may hold a first and a last address.


def keyed(pairs: Iterable[tuple[str, Any]]) -> Object:
    """The record with its field names normalised. Of two that then match, the first is kept."""
    record: Object = {}
    for name, value in pairs:
        record.setdefault(tables.key(name), value)
    return record


def read(record: Object, line: int, calendar: Calendar) -> Iterator[Item]:
    """The entries of a record with normalised names, and a problem for what is left out."""
    try:
        roles = (_usual_roles if len(record) <= 100 else _roles)(tuple(record))
        _refuse_withdrawn(record, roles)
        found, causes = _indicators(record, roles)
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


def _refuse_withdrawn(record: Object, roles: _Roles) -> None:
    for name, withdrawn in _WITHDRAWN.items():
        if name in record and details.flag(record[name]) is withdrawn:
            raise InvalidIndicator(f"{name} is {str(withdrawn).lower()}")
    for name in ("status", "verdict", "action", "classification", "disposition", "result"):
        if isinstance(status := record.get(name), str) and tables.key(status) in _HARMLESS:
            raise InvalidIndicator(f"its {name} is {tables.key(status)}")
    for name in roles.remarks:
        if isinstance(remark := record[name], str) and remarks.clears(remark):
            raise InvalidIndicator(f"it {remarks.HARMLESS}: {cells.shown(remark)}")


def _roles(fields: tuple[str, ...]) -> _Roles:
    holders = [(name, kind) for name in fields if (kind := tables.kind(name))]
    # A general field outranks a typed one, and a bare "value" is the vaguest of them.
    holders.sort(key=lambda each: (each[1] != "any", each[0] == "value"))
    sides = {name[0] for name, _ in holders if name.startswith(("src", "source", "dst", "dest"))}
    general = any(kind == "any" for _, kind in holders)
    others = [name for name in fields if not _NEVER.search(name)]
    ends = ranges.columns(list(fields)) if all(kind == "ip" for _, kind in holders) else None
    described = list(filter(_REMARKS.search, fields))
    return _Roles(holders, others, len(sides) == 2 and not general, described, ends)


_usual_roles = lru_cache(maxsize=64)(_roles)


def _indicators(record: Object, roles: _Roles) -> tuple[list[Indicator], list[str]]:
    declared = next((t for n in _TYPE_FIELDS if isinstance(t := record.get(n), str) and t), None)
    if roles.ends and (blocks := _range(record, roles, roles.ends)):
        return blocks, []
    if not roles.holders:
        return _guess(record, roles, declared), []
    if roles.two_sided:
        raise InvalidIndicator("it has a source and a destination; name the bad one 'indicator'")
    if "pieces" in record and _texts(record["pieces"]):
        record = record | {"value": None}
    holders = roles.holders
    if len(holders) > 1 and holders[1][1] == "any" and _is_label(label := record[holders[0][0]]):
        # Under "Indicator" stands the type, and under "Value" the indicator.
        declared, holders = declared or label, holders[1:]
    elif len(holders) > 1 and holders[0][1] != "any":
        holders = _without_hosts(record, holders)
    found: list[Indicator] = []
    causes: list[str] = []
    for name, kind in holders:
        # Fields after the main indicator tend to be its host, reverse name or a link about it.
        beside = bool(found or causes) and kind not in ("hash", "cve")
        for text in _texts(record[name]):
            try:
                held = cells.read(text, declared if kind == "any" else name)
            except InvalidIndicator as error:
                causes += [] if beside else [str(error)]
                continue
            if not beside or is_defanged(text):
                found += held
            elif not any(each in found[:8] for each in held):
                causes.append(
                    f"{cells.shown(text)} may only describe the indicator beside it. " + _REMEDY
                )
    return list(dict.fromkeys(found)), causes if found or causes else ["it holds no indicator"]


def _guess(record: Object, roles: _Roles, declared: str | None) -> list[Indicator]:
    try:
        return cells.guess([text for n in roles.others for text in _texts(record[n])], declared)
    except InvalidIndicator:
        if name := next(filter(_FINGERPRINTS.search, record), None):
            raise InvalidIndicator(f"its {cells.shown(name)} {remarks.FINGERPRINT}") from None
        raise


def _range(record: Object, roles: _Roles, ends: tuple[str, str]) -> list[Indicator]:
    """Nothing if the ends are dates, or only give the network around an address beside them."""
    first, last = (str(record[name]) for name in ends)
    others = (text for name, _ in roles.holders for text in _texts(record[name]))
    is_range = tables.holds(first) and not any(map(tables.holds, others))
    if ends in ranges.VAGUE_COLUMNS:
        return ranges.between(first, last, 256) if is_range and ranges.is_address(first) else []
    return ranges.between(first, last) if is_range else []


def _is_label(value: Any) -> bool:
    is_worded = isinstance(value, str) and _LABEL.fullmatch(value) is not None
    return is_worded and not details.is_blank(value) and not tables.holds(value)


def _without_hosts(record: Object, holders: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """If a field only repeats the host of the record's URL, the URL is what the record means."""
    urls = _held(record, holders, ("url",))
    hosts = _held(record, holders, ("ip", "domain")) if urls else []
    if any(names.is_host(host, url) for host in hosts for url in urls):
        return [(name, kind) for name, kind in holders if kind not in ("ip", "domain")]
    return holders


def _held(
    record: Object, holders: list[tuple[str, str]], kinds: tuple[str, ...]
) -> list[Indicator]:
    """The first indicator in each field of these kinds."""
    found: list[Indicator] = []
    for name, kind in holders:
        if kind in kinds and (texts := _texts(record[name])):
            with suppress(InvalidIndicator):
                found += cells.read(texts[0], name)[:1]
    return found


def _texts(value: Any) -> list[str]:
    values = value.values() if isinstance(value, dict) else details.listed(value)
    return [each for each in values if isinstance(each, str) and not details.is_blank(each)]

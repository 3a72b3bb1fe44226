"""The well-known keys of `metadata`, and merging one object into another."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from vedette_schema.intel import Category
from vedette_schema.wire import Object, encode

_TECHNIQUE = re.compile(r"T[0-9]{4}(\.[0-9]{3})?")
_COUNTRY = re.compile(r"[A-Z]{2}")
_IMPLIED: Mapping[Category | None, str] = {
    "bruteforce": "T1110",
    "scanner": "T1595",
    "phishing": "T1566",
    "exploit": "T1190",
    "c2": "T1071",
}


def _port(value: Any) -> Any:
    is_digits = isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 6
    return int(value) if is_digits or (isinstance(value, float) and value.is_integer()) else value


def _upper(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


_LISTS: Mapping[str, tuple[str, Callable[[Any], Any]]] = {
    "ports": ("port", _port),
    "protocols": ("protocol", lambda value: value),
    "mitreIds": ("mitreId", _upper),
}


def tidy(given: Object, category: Category | None, port: int | None = None) -> Object:
    """Move singular keys into their lists, and add the technique that the category implies."""
    tidied = {key: value for key, value in given.items() if value is not None}
    if tidied:
        for plural, (singular, clean) in _LISTS.items():
            if items := as_list(tidied.pop(plural, None)) + as_list(tidied.pop(singular, None)):
                tidied[plural] = _unite([], [clean(item) for item in items])
        if country(code := {"country": _upper(tidied.get("country"))}):
            tidied |= code
    if port:
        tidied["ports"] = _unite(tidied.get("ports", []), [port])
    if "mitreIds" not in tidied and category in _IMPLIED:
        tidied["mitreIds"] = [_IMPLIED[category]]
    return tidied


def merge(held: Object, new: Object, *, newest: bool, limit: int) -> Object:
    """Unite arrays and keep the newest scalar. What would pass `limit` bytes is left out."""
    if not held or not new:
        return held or new
    changes = {
        key: merged
        for key, value in new.items()
        if (merged := _merged(held.get(key), value, newest)) != held.get(key)
    }
    if not changes:
        return held
    if len(encode(whole := held | changes)) <= limit:
        return whole
    room, kept = limit - len(encode(held)), dict(held)
    for key, value in changes.items():
        growth = len(encode({key: value})) - (len(encode({key: held[key]})) if key in held else 0)
        if growth <= room:
            kept[key], room = value, room - growth
    return kept


def _merged(old: Any, new: Any, newest: bool) -> Any:
    if isinstance(old, list) and isinstance(new, list):
        return _unite(old, new)
    return new if newest or old is None else old


def _unite(old: list[Any], new: list[Any]) -> list[Any]:
    return old if old == new else list({encode(item): item for item in (*old, *new)}.values())


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def techniques(metadata: Object) -> list[str]:
    if not (given := metadata.get("mitreIds")):
        return []
    return [each for each in given if isinstance(each, str) and _TECHNIQUE.fullmatch(each)]


def campaigns(metadata: Object) -> list[str]:
    names = (each.strip() for each in as_list(metadata.get("campaign")) if isinstance(each, str))
    return [name for name in names if 0 < len(name) <= 255 and name.isprintable()][:10]


def country(metadata: Object) -> str | None:
    code = metadata.get("country")
    return code if isinstance(code, str) and _COUNTRY.fullmatch(code) else None

"""Tidies what callers send, guided by the type that it should have, and words what is wrong."""

import json
import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from vedette_runtime.errors import Invalid
from vedette_schema.wire import NO_CONTROLS, decode_custom

T = TypeVar("T")
type_info = cache(inspect.type_info)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# A run this long may be a key or a session token, and cannot be a field's name or a choice.
_TOKEN = re.compile(r"[A-Za-z0-9_-]{28,}")
_WORDS = {
    "`str`": "text",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "an object",
    "`null`": "null",
}


def strip(info: inspect.Type) -> inspect.Type:
    """The type without its metadata and without `| None`."""
    if isinstance(info, inspect.Metadata):
        return strip(info.type)
    if isinstance(info, inspect.UnionType):
        return strip(next(t for t in info.types if not isinstance(t, inspect.NoneType)))
    return info


def choices(info: inspect.Type) -> tuple[str, ...]:
    inner = strip(info)
    return tuple(map(str, inner.values)) if isinstance(inner, inspect.LiteralType) else ()


def scrub(value: Any) -> Any:
    """Free-form data, with U+FFFD for each character that PostgreSQL cannot store."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [scrub(item) for item in value]
    if isinstance(value, dict):
        return {scrub(key): scrub(item) for key, item in value.items()}
    return value


def quotable(text: str) -> str:
    """A caller's word as an error may repeat it. Errors reach logs, so it never holds a token."""
    return str(scrub(_TOKEN.sub("[hidden]", text[:200])[:40]))


def convert(value: dict[str, Any], kind: type[T], *, strict: bool) -> T:
    try:
        tidied = tidy(value, type_info(kind))  # type: ignore[arg-type]
        return msgspec.convert(tidied, kind, strict=strict, dec_hook=decode_custom)
    except msgspec.ValidationError as error:
        raise Invalid(describe(error)) from None


def tidy(value: Any, info: inspect.Type, path: str = "") -> Any:
    """Forgive a null for an optional field, an enum's letter case and `1.0` for an integer."""
    if _is_free(info):
        return scrub(value)
    match strip(info), value:
        case inspect.StructType(fields=fields, forbid_unknown_fields=strict), dict():
            if strict:
                refuse_unknown(value, {field.encode_name for field in fields})
            return {
                name: tidy(value[name], field.type, f"{path}.{name}".lstrip("."))
                for field in fields
                if (name := field.encode_name) in value and not _is_left_out(field, value[name])
            }
        case inspect.ListType(item_type=inner), list():
            return [tidy(item, inner, f"{path}[{index}]") for index, item in enumerate(value)]
        case inspect.LiteralType(), str():
            spellings = {choice.lower(): choice for choice in choices(info)}
            if value.lower() not in spellings:
                expected = ", ".join(choices(info))
                raise Invalid(f"{path}: {json.dumps(quotable(value))} is not one of {expected}")
            return spellings[value.lower()]
        case inspect.IntType(), float() if value.is_integer():
            return int(value)
        case inspect.StrType(), str() if _UNSTORABLE.search(value):
            raise Invalid(f"{path}: must not contain control characters or lone surrogates")
    return value


def refuse_unknown(given: Iterable[str], known: Collection[str], noun: str = "field") -> None:
    """Ignoring a misspelt name would widen the request that it was meant to narrow."""
    for name in given:
        if name not in known:
            shown = quotable(name)
            takes = f"only {', '.join(sorted(known))}" if known else "none"
            spellings = {each.lower(): each for each in known}
            nearest = get_close_matches(shown.lower(), spellings, n=1)
            hint = f". Did you mean {spellings[nearest[0]]}?" if nearest else ""
            raise Invalid(f"{shown}: is not a {noun} of this request, which takes {takes}{hint}")


def _is_free(info: inspect.Type) -> bool:
    if isinstance(info, inspect.Metadata) and (info.extra or {}).get("free"):
        return True
    if isinstance(info, inspect.UnionType):
        return any(map(_is_free, info.types))
    return isinstance(strip(info), inspect.DictType | inspect.AnyType)


def _is_left_out(field: inspect.Field, value: Any) -> bool:
    nullable = isinstance(field.type, inspect.UnionType) and field.type.includes_none
    return value is None and not field.required and not nullable


def describe(error: msgspec.ValidationError) -> str:
    """msgspec's message as `field: cause`, without Python's words."""
    cause, _, place = str(error).partition(" - at `$")
    place = place.rstrip("`")
    if missing := re.match(r"Object missing required field `(.+)`", cause):
        place, cause = f"{place}.{missing[1]}", "is required"
    elif repr(NO_CONTROLS) in cause:
        cause = "must not be blank or contain control characters"
    cause = cause.replace(" | null`", "`")
    for python, plain in _WORDS.items():
        cause = cause.replace(python, plain)
    cause = cause[0].lower() + cause[1:]
    return f"{place.lstrip('.')}: {cause}" if place else cause

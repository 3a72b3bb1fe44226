"""Refuses a misspelt field whose loss would be unsafe. Other unknown fields are ignored."""

import re
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from vedette_runtime.decoding.lenient import quotable, strip, type_info
from vedette_runtime.errors import Invalid

# If one of these fields were ignored, a thing would be published, last for ever, mean its opposite
# or go to another organisation. Each pattern matches other names that people use for the field.
_GUARDED = {
    "tlp": "(max)?tlp.*",
    "maxTlp": "(max)?tlp.*",
    "expiresAt": "expir.*|(valid)?until|ttl",
    "duration": "duration.+|expir.*|ttl",
    "trialEndsAt": "trial(end|expir).*",
    "type": "sightingtype",
    "org_id": "org|organi[sz]ation(id)?",
    "shareIntel": "share|sharing",
    "requireTwoFactor": "(required?|enforce)?(2fa|mfa|totp|twofactor).*",
    "endKeys": "(revoke|delete)keys",
}
_PUNCTUATION = re.compile(r"[\W_]+")
# In a name this short, a wrong letter is not taken for a slip: tld is not a misspelt tlp.
_SHORT = 4


def has_unknown_names(raw: bytes, kind: type) -> bool:
    """Whether `refuse_near_misses` could object. One pass in C, or none if nothing is guarded."""
    if outline := _outline_decoder(kind):
        try:
            outline.decode(raw)
        except msgspec.ValidationError:
            return True
    return False


def refuse_near_misses(value: Any, kind: type) -> None:
    _check([("", value)], type_info(kind))


def _check(values: list[tuple[str, Any]], info: inspect.Type) -> None:
    """Take all the values of one type together, each with its path, as a batch has many."""
    match strip(info):
        case inspect.ListType(item_type=inner):
            lists = [(path, each) for path, each in values if isinstance(each, list)]
            _check([(f"{p}[{n}]", item) for p, each in lists for n, item in enumerate(each)], inner)
        case inspect.StructType(fields=fields):
            objects = [(path, each) for path, each in values if isinstance(each, dict)]
            unknown = set().union(*(each for _, each in objects)) - {f.encode_name for f in fields}
            for field in fields:
                name = field.encode_name
                if _is_guarded(field):
                    _check_name(objects, unknown, name)
                elif _outline(field.type):
                    _check([(f"{p}.{name}", each.get(name)) for p, each in objects], field.type)


def _check_name(objects: list[tuple[str, dict[str, Any]]], unknown: set[str], right: str) -> None:
    slips = _slips(right)
    if wrong := {name for name in unknown if slips.fullmatch(_plain(name))}:
        for path, each in objects:
            if each.get(right) is None and (used := wrong.intersection(each)):
                place = f"{path}.{quotable(min(used))}".lstrip(".")
                raise Invalid(f"{place}: is not a field of this request. Did you mean {right}?")


def _plain(name: str) -> str:
    return _PUNCTUATION.sub("", name).lower()


@cache
def _slips(right: str) -> re.Pattern[str]:
    """The name with a letter dropped, doubled, swapped or wrong, and the other words for it."""
    name = _plain(right)
    forms = [_GUARDED[right]]
    for at, letter in enumerate(name):
        head, tail = name[:at], name[at + 1 :]
        forms += [f"{head}{letter}{{0,2}}{tail}", f"{head}{tail[:1]}{letter}{tail[1:]}"]
        if len(name) > _SHORT:
            forms += [f"{head}.{tail}", f"{head}{letter}.{tail}"]
    return re.compile("|".join(forms))


def _is_guarded(field: inspect.Field) -> bool:
    return not field.required and field.encode_name in _GUARDED


@cache
def _outline_decoder(kind: type) -> msgspec.json.Decoder[Any] | None:
    outline = _outline(type_info(kind))
    return outline and msgspec.json.Decoder(outline)


def _outline(info: inspect.Type) -> Any:
    """A type that takes only the known names and skips their values. None if none is guarded."""
    match strip(info):
        case inspect.ListType(item_type=inner) if item := _outline(inner):
            return list[item] | None  # type: ignore[valid-type]
        case inspect.StructType(cls=kind):
            return _struct_outline(kind)
    return None


@cache
def _struct_outline(kind: type) -> Any:
    info = type_info(kind)
    assert isinstance(info, inspect.StructType)
    inner = {field.encode_name: _outline(field.type) for field in info.fields}
    if not (any(inner.values()) or any(map(_is_guarded, info.fields))):
        return None
    fields = [(name, outline or msgspec.Raw, None) for name, outline in inner.items()]
    return msgspec.defstruct("Outline", fields, forbid_unknown_fields=True, gc=False) | None

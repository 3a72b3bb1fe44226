"""The one way from a request's bytes to a struct, or to a 400 that names the field."""

import json
import math
import re
from collections.abc import Collection
from functools import cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import msgspec
from msgspec import inspect

from vedette_runtime.decoding.lenient import describe, refuse_unknown, strip, tidy
from vedette_runtime.decoding.misspellings import has_unknown_names, refuse_near_misses
from vedette_runtime.errors import Invalid
from vedette_schema.wire import decode, decode_custom

T = TypeVar("T")
_NUL = re.compile(rb"\\u0000")
_info = cache(inspect.type_info)


def decode_body(raw: bytes, kind: type[T]) -> T:
    """Clean input is read in C. The rest is read again, to be forgiven or explained."""
    try:
        if not _NUL.search(raw):
            try:
                body = decode(raw, kind)
                if has_unknown_names(raw, kind):
                    refuse_near_misses(decode(raw, dict), kind)
                return body
            except (msgspec.DecodeError, UnicodeError):
                pass
        value = _parse(raw)
        if not isinstance(value, dict):
            raise Invalid("The body must be a JSON object.")
        body = _convert(value, kind, strict=True)
        refuse_near_misses(value, kind)
        return body
    except RecursionError:
        raise Invalid("The body is nested too deeply.") from None


def decode_query(raw: bytes, kind: type | None, known: Collection[str] | None) -> Any:
    """Refuse a name outside `known`, unless it starts with `_`, as those that defeat caches do."""
    if not raw:
        return kind and _defaults(kind)
    pairs = parse_qsl(raw.decode(errors="replace"), keep_blank_values=True)
    if known is not None:
        pairs = [(name, value) for name, value in pairs if not name.startswith("_")]
        refuse_unknown((name for name, _ in pairs), known, "parameter")
        _refuse_repeats(pairs, _list_fields(kind) if kind else ())
    return kind and _convert_query(pairs, kind)


def _refuse_repeats(pairs: list[tuple[str, str]], lists: Collection[str]) -> None:
    """Keeping one of two values would answer a question that was not asked."""
    first: dict[str, str] = {}
    for name, value in pairs:
        if value and name not in lists and first.setdefault(name, value) != value:
            raise Invalid(f"{name}: is given more than once, with different values")


@cache
def _defaults(kind: type) -> Any:
    """Handlers only read their query, so one object serves every request that has none."""
    return _convert_query([], kind)


def _convert_query(pairs: list[tuple[str, str]], kind: type) -> Any:
    lists = _list_fields(kind)
    values: dict[str, Any] = {}
    for name, value in pairs:
        if not value:
            continue
        if name in lists:
            values.setdefault(name, []).append(value)
        else:
            values[name] = value
    return _convert(values, kind, strict=False)


def decode_part(value: dict[str, Any], kind: type[T], field: str) -> T:
    """Read a free-form object of a body by a type that depends on its neighbours."""
    try:
        return _convert(value, kind, strict=True)
    except Invalid as error:
        raise Invalid(f"{field}.{error}") from None


def _convert(value: dict[str, Any], kind: type[T], *, strict: bool) -> T:
    try:
        tidied = tidy(value, _info(kind))  # type: ignore[arg-type]
        return msgspec.convert(tidied, kind, strict=strict, dec_hook=decode_custom)
    except msgspec.ValidationError as error:
        raise Invalid(describe(error)) from None


def _parse(raw: bytes) -> Any:
    """The standard parser, because it takes a byte-order mark and lone surrogates."""
    try:
        text = raw.decode(json.detect_encoding(raw), "surrogatepass")
        return json.loads(
            text.strip() or "{}", parse_int=_whole, parse_float=_finite, parse_constant=_finite
        )
    except ValueError as error:
        raise Invalid(f"The body is not valid JSON: {error}", "invalid_json") from None


def _whole(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise ValueError(f"a number of {len(text)} digits is too long") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


@cache
def _list_fields(kind: type) -> frozenset[str]:
    info = _info(kind)
    assert isinstance(info, inspect.StructType)
    fields = info.fields
    return frozenset(f.encode_name for f in fields if isinstance(strip(f.type), inspect.ListType))

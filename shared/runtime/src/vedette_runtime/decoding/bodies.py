"""The one way from a body's bytes to a struct, or to a 400 that names the field."""

import json
import math
import re
from typing import Any, TypeVar

import msgspec

from vedette_runtime.decoding.lenient import convert
from vedette_runtime.decoding.misspellings import has_unknown_names, refuse_near_misses
from vedette_runtime.errors import Invalid
from vedette_schema.wire import decode

T = TypeVar("T")
_NUL = re.compile(rb"\\u0000")


def decode_body(raw: bytes, kind: type[T]) -> T:
    """Try msgspec's fast decoder. If it fails, parse again leniently, or to word the error."""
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
        body = convert(value, kind, strict=True)
        refuse_near_misses(value, kind)
        return body
    except RecursionError:
        raise Invalid("The body is nested too deeply.") from None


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

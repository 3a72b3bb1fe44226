"""The rules for a query, whatever the route."""

from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

from litestar.typing import FieldDefinition

from vedette_runtime.decoding.lenient import convert, refuse_unknown
from vedette_runtime.errors import Invalid

T = TypeVar("T")


def clean_query(raw: bytes, fields: Mapping[str, FieldDefinition], also: list[str] | None) -> bytes:
    """The query without its empty values. Unless `also` is None, it may name no more than that."""
    pairs = parse_qsl(raw.decode(errors="replace"), keep_blank_values=True)
    if also is not None:
        # Clients add a name that starts with an underscore to defeat caches.
        pairs = [(name, value) for name, value in pairs if not name.startswith("_")]
        refuse_unknown((name for name, _ in pairs), [*fields, *also], "parameter")
    given: dict[str, str] = {}
    for name, value in (pairs := [pair for pair in pairs if pair[1]]):
        # Keeping one of two values would answer a question that was not asked.
        differs = given.setdefault(name, value) != value
        if (
            differs
            and also is not None
            and not (name in fields and fields[name].is_non_string_sequence)
        ):
            raise Invalid(f"{name}: is given more than once, with different values")
    for name, field in fields.items():
        if name not in given and field.is_required:
            raise Invalid(f"{name}: is required")
    return urlencode(pairs).encode()


def decode_query(values: dict[str, Any], kind: type[T]) -> T:
    return convert({name: v for name, v in values.items() if v is not None}, kind, strict=False)

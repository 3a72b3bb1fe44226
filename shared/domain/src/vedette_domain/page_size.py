"""Keeps a page of a list within a few megabytes, however large its rows are."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

import msgspec
from litestar import Response

from vedette_runtime.errors import Invalid
from vedette_schema.wire import Collection, Object, Success, encode

T = TypeVar("T")
FULL_BYTES = 4 * 1024 * 1024  # past this, a feed's page ends and a list's rows are shortened
MAX_BYTES = 2 * FULL_BYTES
_FREE_FORM = ("metadata", "context", "details")
_KEPT_FIELDS = 32


class BoundedResponse(Response[T]):
    """The response class of a service whose rows may hold large free-form objects."""

    def render(self, content: Any, *_: Any, **__: Any) -> Any:
        if isinstance(content, Success | Collection) and isinstance(content.data, list):
            content.data = _encoded(content.data)
        return content if isinstance(content, bytes | str) else encode(content)


def _encoded(rows: Sequence[Any]) -> list[msgspec.Raw]:
    """Encode a numbered page. Large rows are shortened, since one left out would be on no page."""
    if len(whole := _leading(rows, FULL_BYTES)) == len(rows):
        return whole
    share = FULL_BYTES // len(rows)
    shortened = _leading((_shortened(row, share) for row in rows), MAX_BYTES)
    if len(shortened) < len(rows):
        raise Invalid(
            f"The answer is larger than the limit of {MAX_BYTES} bytes. "
            f"Ask for no more than {len(shortened)} at a time.",
            "page_too_large",
        )
    return shortened


def _leading(rows: Iterable[Any], room: int) -> list[msgspec.Raw]:
    """Encode rows until `room` bytes are used up, and always at least one."""
    taken: list[msgspec.Raw] = []
    for text in map(encode, rows):
        if (room := room - len(text)) < 0 and taken:
            break
        taken.append(msgspec.Raw(text))
    return taken


def _shortened(row: Any, share: int) -> Any:
    for name in _FREE_FORM:
        if isinstance(value := getattr(row, name, None), dict) and len(encode(value)) > share:
            return msgspec.structs.replace(row, **{name: _small_fields(value, share)})
    return row


def _small_fields(value: Object, share: int) -> Object:
    """Keep the small ones among the first fields. Weighing all, in every row, would be slow."""
    first, most = islice(value.items(), _KEPT_FIELDS), share // _KEPT_FIELDS
    return {k: v for k, v in first if len(encode({k: v})) <= most} | {"truncated": True}

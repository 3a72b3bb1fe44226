"""Splits changes into events that are small enough for one log row and one message."""

from collections.abc import Iterator
from typing import TypeVar

from vedette_schema.events import MAX_CHANGES
from vedette_schema.wire import encode

T = TypeVar("T")
MAX_EVENT_BYTES = 400_000


def chunks(changes: list[T], limit: int = MAX_CHANGES) -> Iterator[list[T]]:
    for start in range(0, len(changes), limit):
        chunk = changes[start : start + limit]
        if len(chunk) > 1 and len(encode(chunk)) > MAX_EVENT_BYTES:
            yield from chunks(chunk, (len(chunk) + 1) // 2)
        else:
            yield chunk

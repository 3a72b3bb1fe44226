"""Server-Sent Events, as fleet's stream sends them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import httpx
from httpx_sse import EventSource

from vedette_schema import wire

T = TypeVar("T")


@dataclass(frozen=True)
class StreamEvent:
    name: str
    data: str
    id: str | None = None

    def read(self, kind: type[T]) -> T:
        """The payload, as a struct such as `ThreatsReported` or as a `dict`."""
        return wire.decode(self.data, kind)


def events(response: httpx.Response) -> Iterator[StreamEvent]:
    """Whole events only: one that a broken connection cut short is dropped."""
    last_id = ""
    for each in EventSource(response).iter_sse():
        # httpx-sse repeats the last id in later events, and makes an empty event of a keepalive.
        if each.data:
            yield StreamEvent(each.event, each.data, each.id if each.id != last_id else None)
        last_id = each.id

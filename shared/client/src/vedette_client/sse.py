"""Server-Sent Events, as fleet's stream sends them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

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


def events(chunks: Iterable[bytes]) -> Iterator[StreamEvent]:
    """Whole events only: one that a broken connection cut short is dropped."""
    fields: dict[str, str] = {}
    data: list[str] = []
    for line in _lines(chunks):
        name, _, value = line.partition(":")
        if name == "data":
            data.append(value.removeprefix(" "))
        elif line:
            fields[name] = value.removeprefix(" ")
        else:
            if data:
                yield StreamEvent(fields.get("event", "message"), "\n".join(data), fields.get("id"))
            fields, data = {}, []


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    # httpx's own line reader also breaks at U+2028, which JSON may hold unescaped.
    unfinished = b""
    for chunk in chunks:
        *whole, unfinished = (unfinished + chunk).split(b"\n")
        yield from (line.removesuffix(b"\r").decode(errors="replace") for line in whole)

"""What the sources that come in pages have in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import httpx

from vedette_schema.intel import ImportFormat
from vedette_schema.wire import Object


class Pages(ABC):
    """Gathers a source's pages into one file, which is then its whole state."""

    name: ClassVar[str]
    accept: ClassVar[str]
    format: ClassVar[ImportFormat]
    # True for another Vedette, whose answer is accepted without the checks for a changed shape.
    exact: ClassVar[bool]

    def __init__(self) -> None:
        self.records: dict[object, bytes] = {}

    @abstractmethod
    def take(self, page: Any, response: httpx.Response) -> httpx.URL | None:
        """Note a page's records, and return the next page's address. Raises `Failed`."""

    def chunks(self) -> Iterator[bytes]:
        """The file, which is empty if the source lists nothing."""
        return iter(self.records.values())


def line(record: Object) -> bytes:
    # Unlike msgspec, this can write the lone surrogates that the import's parser lets through.
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"

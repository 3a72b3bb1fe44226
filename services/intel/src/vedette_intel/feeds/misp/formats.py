"""Attributes in MISP's `returnFormat`s. No I/O."""

from collections.abc import AsyncIterator

from vedette_intel.feeds.blocklists.formats.spreadsheet import cell
from vedette_intel.feeds.misp.search import RestSearch, ReturnFormat
from vedette_schema.wire import Object, encode

MEDIA_TYPES: dict[ReturnFormat, str] = {
    "json": "application/json",
    "text": "text/plain",
    "csv": "text/csv",
}
Batches = AsyncIterator[list[Object]]


def write(search: RestSearch, batches: Batches) -> AsyncIterator[bytes]:
    if search.format == "csv":
        return _csv(search, batches)
    return _json(batches) if search.format == "json" else _text(batches)


async def _json(batches: Batches) -> AsyncIterator[bytes]:
    yield b'{"response":{"Attribute":['
    separator = b""
    async for batch in batches:
        if batch:
            yield separator + b",".join(map(encode, batch))
            separator = b","
    yield b"]}}\n"


async def _text(batches: Batches) -> AsyncIterator[bytes]:
    async for batch in batches:
        yield "".join(f"{each['value']}\n" for each in batch).encode()
    yield b"\n"  # PyMISP takes an empty answer for an error.


async def _csv(search: RestSearch, batches: Batches) -> AsyncIterator[bytes]:
    if not search.headerless:
        yield f"{','.join(search.columns)}\n".encode()
    async for batch in batches:
        yield "".join(_row(each, search.columns) for each in batch).encode()


def _row(attribute: Object, columns: list[str]) -> str:
    fields = attribute | {
        "to_ids": str(int(attribute["to_ids"])),
        "date": attribute["timestamp"],
        "attribute_tag": ",".join(each["name"] for each in attribute["Tag"]),
    }
    return ",".join(cell(str(fields.get(name) or "")) for name in columns) + "\n"

"""Indicators as CSV, in which no cell is a formula. No I/O."""

from collections.abc import AsyncIterator

from vedette_intel.feeds.blocklists.formats.spreadsheet import cell
from vedette_intel.model import metadata
from vedette_schema.intel import Ioc

_HEADER = (
    b"value,type,listed,status,reputation,categories,malware,source,sightings,country,"
    b"firstSeen,lastSeen,tlp\n"
)


async def write(batches: AsyncIterator[list[Ioc]]) -> AsyncIterator[bytes]:
    yield _HEADER
    async for batch in batches:
        yield "".join(map(_row, batch)).encode()


def _row(ioc: Ioc) -> str:
    families = ", ".join(map(str, metadata.as_list(ioc.metadata.get("malware"))))
    values = (
        *(ioc.value, ioc.type, str(ioc.listed).lower(), ioc.status, ioc.reputation),
        *(" ".join(ioc.categories), families, ioc.source, ioc.sightings),
        *(metadata.country(ioc.metadata) or "", ioc.first_seen, ioc.last_seen, ioc.tlp),
    )
    # A line break or tab in a reporter's text would start a new cell, and a blank may hide a "=".
    return ",".join(cell(" ".join(str(each).split())) for each in values) + "\n"

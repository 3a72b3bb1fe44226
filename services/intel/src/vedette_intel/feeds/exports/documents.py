"""What the JSON formats share."""

from collections.abc import AsyncIterator

from vedette_intel.model.record import Record
from vedette_schema.wire import Object, Timestamp, encode


def is_actionable(record: Record, now: Timestamp) -> bool:
    """Whether a receiver should detect it: it is listed, or only TLP:RED keeps it off the lists."""
    return record.type != "cve" and record.scores_for_listing(now)


async def with_array(
    head: Object, name: str, batches: AsyncIterator[list[Object]]
) -> AsyncIterator[bytes]:
    """`head`, left open, with one more member: an array, or none if it is empty, as STIX asks."""
    yield encode(head)[:-1]
    begun = False
    async for batch in batches:
        if batch:
            yield (b",\n" if begun else b',"%s":[\n' % name.encode()) + b",\n".join(
                map(encode, batch)
            )
            begun = True
    if begun:
        yield b"\n]"

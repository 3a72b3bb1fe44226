"""Indicators as the attributes of a MISP event. No I/O."""

import uuid
from collections.abc import AsyncIterator

from vedette_intel.feeds.exports.documents import is_actionable, with_array
from vedette_intel.model.record import Record
from vedette_schema.markings import TLPS
from vedette_schema.wire import Object, Timestamp, encode

TYPES = {
    "ip": "ip-dst",
    "domain": "domain",
    "url": "url",
    "email": "email",
    "cve": "vulnerability",
}
HASHES = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
_CATEGORIES = {"hash": "Payload delivery", "email": "Payload delivery", "cve": "External analysis"}
# MISP's distributions.
_OWN_ORGANISATION, _THIS_COMMUNITY, _AS_THE_EVENT = "0", "1", "5"


def category_of(kind: str) -> str:
    return _CATEGORIES.get(kind, "Network activity")


def attributes(record: Record, now: Timestamp, event_id: uuid.UUID) -> list[Object]:
    """One attribute, or one for each piece of a range with protected parts.

    MISP lets an attribute belong to one event only, so its id depends on the event's.
    """
    kind = HASHES[len(record.value)] if record.type == "hash" else TYPES[record.type]
    return [
        {
            "uuid": str(uuid.uuid5(event_id, value)),
            "type": kind,
            "category": category_of(record.type),
            "value": value,
            "to_ids": is_actionable(record, now),
            "distribution": _OWN_ORGANISATION if record.tlp else _AS_THE_EVENT,
            "timestamp": str(int(record.updated_at.timestamp())),
            "first_seen": record.first_seen,
            "last_seen": record.last_seen,
            "Tag": [{"name": name} for name in (f"tlp:{TLPS[record.tlp]}", *record.categories)],
        }
        for value in record.pieces or [record.value]
    ]


async def event(
    batches: AsyncIterator[list[Record]], now: Timestamp, title: str | None
) -> AsyncIterator[bytes]:
    """An unpublished event. Its title may be secret, so it has its loosest member's marking."""
    event_id = uuid.uuid4()
    head = {
        "uuid": str(event_id),
        "info": title or "Vedette search",
        "date": now.date().isoformat(),
        "timestamp": str(int(now.timestamp())),
        "published": False,
        "analysis": "2",
        "threat_level_id": "4",
    }
    ranks = set[int]()

    async def listed() -> AsyncIterator[list[Object]]:
        async for batch in batches:
            ranks.update(record.tlp for record in batch)
            yield [each for record in batch for each in attributes(record, now, event_id)]

    yield b'{"Event":'
    async for piece in with_array(head, "Attribute", listed()):
        yield piece
    marking: Object = {"distribution": _THIS_COMMUNITY}
    if loosest := min(ranks, default=0):
        marking = {"distribution": _OWN_ORGANISATION, "Tag": [{"name": f"tlp:{TLPS[loosest]}"}]}
    yield b"," + encode(marking)[1:] + b"}\n"

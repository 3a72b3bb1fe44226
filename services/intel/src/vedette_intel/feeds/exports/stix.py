"""Indicators as a STIX 2.1 bundle, with the objects and ids that TAXII serves. No I/O."""

import uuid
from collections.abc import AsyncIterator

from msgspec.structs import asdict

from vedette_intel.feeds.exports.documents import is_actionable, with_array
from vedette_intel.feeds.taxii import stix
from vedette_intel.feeds.taxii.store import Version
from vedette_intel.model.record import Record
from vedette_schema.wire import Object, Timestamp


async def bundle(
    batches: AsyncIterator[list[Record]], now: Timestamp, campaign: str | None
) -> AsyncIterator[bytes]:
    head = {"type": "bundle", "id": f"bundle--{uuid.uuid4()}"}
    async for piece in with_array(head, "objects", _objects(batches, now, campaign)):
        yield piece
    yield b"}\n"


async def _objects(
    batches: AsyncIterator[list[Record]], now: Timestamp, campaign: str | None
) -> AsyncIterator[list[Object]]:
    """The campaign comes last, when its marking is known: the loosest of its members'."""
    campaign_id, ranks = f"campaign--{uuid.uuid4()}", set[int]()
    async for batch in batches:
        ranks.update(each.tlp for each in batch)
        objects = [_object(each, now) for each in batch]
        yield objects
        if campaign:
            yield [
                _link(each, record.tlp, campaign_id, now)
                for each, record in zip(objects, batch, strict=True)
            ]
    if campaign and ranks:
        yield [_common(campaign_id, min(ranks), now) | {"name": campaign}]


def _object(record: Record, now: Timestamp) -> Object:
    if record.type == "cve":
        own_id = stix.object_id(record.id).replace("indicator", "vulnerability")
        return _common(own_id, record.tlp, now) | {
            "created": min(record.first_seen, now),
            "name": record.value,
            "external_references": [{"source_name": "cve", "external_id": record.value}],
        }
    fields: Object = asdict(record) | {"listed": is_actionable(record, now)}
    return stix.indicator(Version(**fields, modified=now, added=now, listing_at=None))


def _link(member: Object, tlp: int, campaign_id: str, now: Timestamp) -> Object:
    return _common(f"relationship--{uuid.uuid4()}", tlp, now) | {
        "relationship_type": "indicates" if member["type"] == "indicator" else "related-to",
        "source_ref": member["id"],
        "target_ref": campaign_id,
    }


def _common(object_id: str, tlp: int, now: Timestamp) -> Object:
    return {
        "type": object_id.partition("--")[0],
        "spec_version": "2.1",
        "id": object_id,
        "created": now,
        "modified": now,
    } | ({"object_marking_refs": [stix.MARKINGS[tlp]]} if tlp else {})

"""Reads the matches of a restSearch as MISP's attributes, a batch at a time."""

import uuid
from collections import defaultdict
from collections.abc import AsyncIterator

from msgspec.structs import replace

from vedette_intel.feeds.exports import misp
from vedette_intel.feeds.misp import store
from vedette_intel.feeds.misp.search import RestSearch
from vedette_intel.indicators.context.audience import Audience
from vedette_intel.indicators.marked.visibility import FEEDS, reader
from vedette_intel.indicators.store import records_of
from vedette_intel.model.record import Record
from vedette_runtime.web.call import Call
from vedette_schema.wire import Object, Timestamp

_FOUND_AT_ONCE = 20_000
_READ_AT_ONCE = 250
# Every attribute belongs to this one event, so its ids are the same in every answer.
_EVENT_ID = uuid.UUID("b3f6d0c4-5a1e-4c7b-9e82-6d4f1a7c3e59")
_EVENT = {
    "id": "1",
    "uuid": str(_EVENT_ID),
    "info": "Vedette",
    "org_id": "1",
    "orgc_id": "1",
    "distribution": "0",
}
_CONSTANT = {
    "event_id": _EVENT["id"],
    "event_uuid": _EVENT["uuid"],
    "object_id": "0",
    "object_relation": None,
    "sharing_group_id": "0",
    "comment": "",
    "deleted": False,
    "disable_correlation": False,
    "Event": _EVENT,
}
_SPARE_BITS = 128 - 53  # so that an id is exact as a number in JavaScript


async def batches(call: Call, search: RestSearch) -> AsyncIterator[list[Object]]:
    """Each query waits for the organisation's turn, so a slow receiver holds no place."""
    db, audience, queue = reader(call, FEEDS), Audience.of(call, FEEDS), call.runtime.queries
    after, left = None, search.limit
    while wanted := _FOUND_AT_ONCE if left is None else min(left, _FOUND_AT_ONCE):
        async with queue.place(call.tenant):
            found = await store.matches(db, audience, search, after, wanted)
        for start in range(0, len(found), _READ_AT_ONCE):
            some = found[start : start + _READ_AT_ONCE]
            ids = list({each.id for each in some})
            async with queue.place(call.tenant):
                records, tags = await records_of(db, ids), await store.tags(db, audience, ids)
            yield _attributes(search, some, records, tags, call.now)
        if len(found) < wanted:
            return
        after, left = found[-1], left and left - wanted


def _attributes(
    search: RestSearch,
    matches: list[store.Match],
    records: list[Record],
    tags: list[store.Tag],
    now: Timestamp,
) -> list[Object]:
    # A value may have been allowlisted or taken back since it was found.
    active = {each.id: each for each in records if each.status == "active"}
    tagged = defaultdict(list)
    for tag in tags:
        tagged[tag.indicator_id].append(tag)
    attributes = []
    for match in matches:
        if (record := active.get(match.id)) and match.shown in (record.pieces or [record.value]):
            (attribute,) = misp.attributes(replace(record, pieces=[match.shown]), now, _EVENT_ID)
            attribute["id"] = str(uuid.UUID(attribute["uuid"]).int >> _SPARE_BITS)
            attribute["type"] = search.types[attribute["type"]]
            names = [each["name"] for each in attribute["Tag"]] + _shown(tagged[match.id], record)
            attribute["Tag"] = [{"name": name} for name in dict.fromkeys(names)]
            attributes.append(_CONSTANT | attribute)
    return attributes


def _shown(tags: list[store.Tag], record: Record) -> list[str]:
    """The attribute's one marking must hold for all that it carries."""
    return [t.name for t in tags if t.tlp <= record.tlp and not t.name.lower().startswith("tlp:")]

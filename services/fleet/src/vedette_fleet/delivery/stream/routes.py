from typing import Annotated

from litestar import Router, get
from litestar.di import NamedDependency
from litestar.response import Stream
from msgspec import Meta

from vedette_fleet.delivery.stream.audience import Viewpoint, shared_set
from vedette_fleet.delivery.stream.event_types import EVENT_TYPES
from vedette_fleet.delivery.stream.hub import Hub
from vedette_fleet.delivery.stream.reader import Reader, resume_point
from vedette_runtime.errors import Invalid, Unavailable
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import InOrg
from vedette_runtime.web.requests import provide_query


class StreamQuery(InOrg):
    types: Annotated[list[str], Meta(description="Event types, repeated or with commas.")] = []


@get(
    "/api/events/stream",
    guards=[requires("viewer", "agent")],
    opt={"rate": "list", "queued": False},
    media_type="text/event-stream",
    dependencies={"params": provide_query(StreamQuery)},
)
async def stream_events(
    call: NamedDependency[Call], params: NamedDependency[StreamQuery], hub: NamedDependency[Hub]
) -> Stream:
    """Follow events as Server-Sent Events. Last-Event-ID replays what was missed."""
    caller, directory = call.caller, call.runtime.directory
    # The hub looks again only after this revision, and the caller may be from before it.
    revision = directory.revision
    if (await directory.recheck(caller.credential.hash)).credential != caller.credential:
        raise Unavailable("The credential has just changed. Try again.", retry_after=1)
    view = Viewpoint.of(caller, call.scope(params.org_id), tags=[])
    reader = Reader(caller.credential, view, _types(params.types), hub.wakes, call.cut_off)
    resume = await resume_point(call.db, call.headers.get("last-event-id"), view)
    live_after = await hub.join(caller, reader, revision)
    call.on_end(lambda: hub.leave(reader))
    frames = reader.frames(call.db, live_after, resume)
    # ServerSentEvent would encode and write each event for each reader, which is too slow.
    return Stream(frames, headers={"X-Accel-Buffering": "no"})


def _types(given: list[str]) -> frozenset[str]:
    types = frozenset(" ".join(given).lower().replace(",", " ").split())
    if types - EVENT_TYPES:
        raise Invalid(f"types: expected some of {', '.join(sorted(EVENT_TYPES))}")
    return shared_set(*types)


router = Router("/", tags=["Stream"], route_handlers=[stream_events])

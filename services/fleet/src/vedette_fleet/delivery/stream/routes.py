from typing import Annotated

from msgspec import Meta

from vedette_fleet.delivery.stream.audience import Viewpoint
from vedette_fleet.delivery.stream.event_types import EVENT_TYPES
from vedette_fleet.delivery.stream.hub import Hub
from vedette_fleet.delivery.stream.reader import Reader, resume_point
from vedette_runtime.errors import Invalid, Unavailable
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import InOrg
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes
from vedette_runtime.web.streaming import Streamed

routes = Routes("Stream")
_SSE = "text/event-stream"


class StreamQuery(InOrg):
    types: Annotated[list[str], Meta(description="Event types, repeated or with commas.")] = []


@routes.get(
    "/api/events/stream", allow=("viewer", "agent"), rate="list", queued=False, produces=_SSE
)
async def stream_events(call: Call, query: StreamQuery, hub: Hub) -> Reply:
    """Follow events as Server-Sent Events. Last-Event-ID replays what was missed."""
    caller, directory = call.caller, call.runtime.directory
    # The hub looks again only after this revision, and the caller may be from before it.
    revision = directory.revision
    if (await directory.recheck(caller.credential.hash)).credential != caller.credential:
        raise Unavailable("The credential has just changed. Try again.", retry_after=1)
    view = Viewpoint.of(caller, call.scope(query.org_id), tags=[])
    reader = Reader(caller.credential, view, _types(query.types), hub.waker)
    resume = await resume_point(call.db, call.headers.get("last-event-id"), view)
    live_after = await hub.join(caller, reader, revision)
    return Streamed(reader.frames(call.db, live_after, resume), _SSE, lambda: hub.leave(reader))


def _types(given: list[str]) -> frozenset[str]:
    types = frozenset(" ".join(given).lower().replace(",", " ").split())
    if types - EVENT_TYPES:
        raise Invalid(f"types: expected some of {', '.join(sorted(EVENT_TYPES))}")
    return types

from typing import Annotated

from msgspec import Meta

from vedette_fleet.agents import store as agents
from vedette_fleet.stream.audience import Viewpoint
from vedette_fleet.stream.hub import Hub
from vedette_fleet.stream.reader import Reader, resume_point
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import InOrg
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes
from vedette_runtime.web.streaming import Streamed
from vedette_schema import approvals, blocks, channels, exposures, fleet, policies

routes = Routes("Stream")
_SSE = "text/event-stream"
EVENT_TYPES = frozenset(
    kind.NAME
    for kind in (
        *(
            fleet.Connected,
            fleet.Resync,
            fleet.AgentOnline,
            fleet.AgentOffline,
            fleet.AgentRetagged,
        ),
        *(fleet.ThreatsReported, fleet.CampaignMatch, fleet.BundleUpdated),
        *(approvals.ApprovalRequested, approvals.ApprovalDecided, exposures.ExposureFound),
        *(blocks.BlockCreated, blocks.BlockLifted, channels.AlertTriggered),
        *(policies.PolicyCreated, policies.OverridesChanged),
    )
)


class StreamQuery(InOrg):
    types: Annotated[list[str], Meta(description="Event types, repeated or with commas.")] = []


@routes.get("/api/events/stream", allow=("viewer", "agent"), rate="list", produces=_SSE)
async def stream_events(call: Call, query: StreamQuery, hub: Hub) -> Reply:
    """Follow events as Server-Sent Events. Last-Event-ID replays what was missed."""
    caller, revision = call.caller, call.runtime.directory.revision
    key = caller.credential
    agent = await agents.get(call.db, key.id) if key.role == "agent" else None
    view = Viewpoint.of(caller, call.scope(query.org_id), agent.tags if agent else [])
    reader = Reader(key, view, _types(query.types), hub.waker)
    resume = await resume_point(call.db, call.headers.get("last-event-id"), view)
    live_after = await hub.join(caller, reader, revision)
    return Streamed(reader.frames(call.db, live_after, resume), _SSE, lambda: hub.leave(reader))


def _types(given: list[str]) -> frozenset[str]:
    types = frozenset(" ".join(given).lower().replace(",", " ").split())
    if types - EVENT_TYPES:
        raise Invalid(f"types: expected some of {', '.join(sorted(EVENT_TYPES))}")
    return types

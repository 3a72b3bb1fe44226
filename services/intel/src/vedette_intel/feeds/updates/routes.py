from litestar import Response, Router, get
from litestar.di import NamedDependency

from vedette_domain.agent_updates import Bundles, Span, UpdateQuery
from vedette_domain.documents import UNCHANGED
from vedette_intel.agents import store as agents
from vedette_intel.feeds.changes.compactor import ChangeCompactor
from vedette_intel.feeds.updates import store
from vedette_runtime.errors import Forbidden
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.requests import provide_query
from vedette_schema.feeds import AgentUpdate
from vedette_schema.versions import version_time
from vedette_schema.wire import Success


@get(
    "/api/feeds/agent-update",
    guards=[requires("feed", feed_keys=True)],
    opt={"rate": "feed", "queued": False},
    responses=UNCHANGED,
    dependencies={"params": provide_query(UpdateQuery)},
)
async def agent_update(
    call: NamedDependency[Call],
    params: NamedDependency[UpdateQuery],
    bundles: NamedDependency[Bundles],
    compactor: NamedDependency[ChangeCompactor],
) -> Response[Success[AgentUpdate]]:
    """Give rules and blocklists: the changes since a known `currentVersion`, or else all."""
    agent = await agents.get(call.db, params.agent_id) if params.agent_id else None
    if agent and (agent.removed or not call.sees(agent.org_id)):
        raise Forbidden("agentId: this agent was removed, or belongs to another organisation")
    (db, state), since = await compactor.catch_up_for(call), version_time(params.current_version)
    if since and since != state.bundle_at:
        usable = state.recut_at <= since < state.bundle_at
        since = since if usable and await store.is_in_log(call.db, since) else None
    return (await bundles.get(Span(since, state.bundle_at, reader=db), call)).response(call.headers)


router = Router("/", tags=["Feeds"], route_handlers=[agent_update])

from vedette_domain.agent_updates import Bundles, Span, UpdateQuery, version_time
from vedette_intel.agents import store as agents
from vedette_intel.feeds.changes.compactor import ChangeCompactor
from vedette_intel.feeds.updates import store
from vedette_runtime.errors import Forbidden
from vedette_runtime.web.call import Call
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes
from vedette_schema.feeds import AgentUpdate

routes = Routes("Feeds")


@routes.get(
    "/api/feeds/agent-update",
    allow="feed",
    rate="feed",
    feed=True,
    queued=False,
    answers=AgentUpdate,
)
async def agent_update(
    call: Call, query: UpdateQuery, bundles: Bundles, compactor: ChangeCompactor
) -> Reply:
    """Give rules and blocklists: the changes since a known `currentVersion`, or else all."""
    agent = await agents.get(call.db, query.agent_id) if query.agent_id else None
    if agent and (agent.removed or not call.sees(agent.org_id)):
        raise Forbidden("agentId: this agent was removed, or belongs to another organisation")
    (db, state), since = await compactor.catch_up_for(call), version_time(query.current_version)
    if since and since != state.bundle_at:
        usable = state.recut_at <= since < state.bundle_at
        since = since if usable and await store.is_in_log(call.db, since) else None
    return (await bundles.get(Span(since, state.bundle_at, reader=db), call)).reply(call.headers)

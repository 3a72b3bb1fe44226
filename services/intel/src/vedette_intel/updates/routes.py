from vedette_intel.agents import store as agents
from vedette_intel.updates.bundles import Bundles
from vedette_runtime.errors import Forbidden
from vedette_runtime.web.call import Call
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes
from vedette_schema.feeds import AgentUpdate
from vedette_schema.wire import Wire

routes = Routes("Feeds")


class UpdateQuery(Wire):
    current_version: str | None = None
    agent_id: str | None = None


@routes.get("/api/feeds/agent-update", allow="feed", rate="feed", feed=True, answers=AgentUpdate)
async def agent_update(call: Call, query: UpdateQuery, bundles: Bundles) -> Reply:
    """Give rules and blocklists: the changes since a known `currentVersion`, or else all."""
    agent = await agents.get(call.db, query.agent_id) if query.agent_id else None
    if agent and (agent.removed or not call.sees(agent.org_id)):
        raise Forbidden("agentId: this agent was removed, or belongs to another organisation")
    return (await bundles.get(query.current_version)).reply(call.headers)

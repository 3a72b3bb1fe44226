from vedette_domain.agent_updates import UpdateQuery
from vedette_fleet.delivery.updates.server import UpdateServer
from vedette_fleet.records.agents import lookup
from vedette_fleet.visibility import cleared_org
from vedette_runtime.errors import Forbidden, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Routes
from vedette_schema.feeds import AgentUpdate

routes = Routes("Updates")


@routes.get(
    "/api/feeds/agent-update",
    allow=("viewer", "agent"),
    rate="feed",
    queued=False,
    answers=AgentUpdate,
)
async def agent_update(call: Call, query: UpdateQuery, updates: UpdateServer) -> Reply:
    """Give rules and blocklists: the changes since `currentVersion`, or else all.

    They are intel's, plus the organisation's blocks and marked entries, minus its allowlist.
    While intel is away this is the last copy, and `staleSince` says how old it is.
    """
    org_id = call.caller.org.id
    if query.agent_id:
        try:
            org_id = (await lookup.find(call.db, call, query.agent_id)).org_id
        except NotFound:
            raise Forbidden("agentId: this agent was removed, or is not yours") from None
    inside = cleared_org(call.caller.credential) == org_id
    return await updates.reply(call, org_id, query.current_version, inside=inside)

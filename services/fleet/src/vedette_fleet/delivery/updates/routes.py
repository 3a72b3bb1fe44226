from litestar import Response, Router, get
from litestar.di import NamedDependency

from vedette_domain.agent_updates import UpdateQuery
from vedette_domain.documents import UNCHANGED
from vedette_fleet.delivery.updates.server import UpdateServer
from vedette_fleet.records.agents import lookup
from vedette_fleet.visibility import cleared_org
from vedette_runtime.errors import Forbidden, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.requests import provide_query
from vedette_schema.feeds import AgentUpdate
from vedette_schema.wire import Success


@get(
    "/api/feeds/agent-update",
    guards=[requires("viewer", "agent")],
    opt={"rate": "feed", "queued": False},
    responses=UNCHANGED,
    dependencies={"params": provide_query(UpdateQuery)},
)
async def agent_update(
    call: NamedDependency[Call],
    params: NamedDependency[UpdateQuery],
    updates: NamedDependency[UpdateServer],
) -> Response[Success[AgentUpdate]]:
    """Give rules and blocklists: the changes since `currentVersion`, or else all.

    They are intel's, plus the organisation's blocks and marked entries, minus its allowlist.
    While intel is away this is the last copy, and `staleSince` says how old it is.
    """
    org_id = call.caller.org.id
    if params.agent_id:
        try:
            org_id = (await lookup.find(call.db, call, params.agent_id)).org_id
        except NotFound:
            raise Forbidden("agentId: this agent was removed, or is not yours") from None
    inside = cleared_org(call.caller.credential) == org_id
    update = await updates.document(call, org_id, params.current_version, inside=inside)
    return update.response(call.headers)


router = Router("/", tags=["Updates"], route_handlers=[agent_update])

from litestar import Router, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.entitlements import charge_body
from vedette_domain.object_limits import object_limit
from vedette_fleet.enforcement.actions import orders, reports, store
from vedette_fleet.records.agents import lookup
from vedette_fleet.visibility import as_seen_by
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.actions import Action, ActionName, ActionReports, ActionStatus, Renewal
from vedette_schema.wire import Collection, Message, Success


class ActionQuery(PagedInOrg):
    agent_id: str | None = None
    action: ActionName | None = None
    status: ActionStatus | None = None


@post(
    "/api/agents/{agent_id:str}/actions",
    guards=[requires("agent")],
    opt={"rate": "write"},
    status_code=200,
)
async def report_actions(
    call: NamedDependency[Call], agent_id: FromPath[str], data: JSONBody[ActionReports]
) -> Success[Message]:
    """Say what an agent has done, and which orders it has dealt with. A repeat changes nothing."""
    async with call.db.transaction() as tx:
        agent = await lookup.find(tx, call, agent_id)
        charge_body(call, tx, agent.id)
        await reports.take(tx, agent, data.actions, object_limit(call))
    return success(Message("The actions are recorded."))


@get(
    "/api/actions",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(ActionQuery)},
)
async def list_actions(
    call: NamedDependency[Call], params: NamedDependency[ActionQuery]
) -> Collection[Action]:
    """List what agents have done, newest first."""
    org_id = call.scope(params.org_id)
    page = await store.page(
        call.db, org_id, params.agent_id, params.action, params.status, params.window
    )
    page.data = [as_seen_by(call, each) for each in page.data]
    return page


@get("/api/actions/{id:str}", guards=[requires("viewer")], opt={"rate": "lookup"})
async def get_action(call: NamedDependency[Call], id: FromPath[str]) -> Success[Action]:
    """Show an action, with its result and any order that waits."""
    return success(as_seen_by(call, await orders.find(call.db, call, id)))


@post(
    "/api/actions/{id:str}/undo",
    guards=[requires("analyst")],
    opt={"rate": "write"},
    status_code=200,
)
async def undo_action(call: NamedDependency[Call], id: FromPath[str]) -> Success[Action]:
    """Order the agent to restore a file or end an isolation. It is a 409 unless it is `active`."""
    async with call.db.transaction() as tx:
        return success(as_seen_by(call, await orders.undo(tx, call, id)))


@post(
    "/api/actions/{id:str}/renew",
    guards=[requires("analyst")],
    opt={"rate": "write"},
    status_code=200,
)
async def renew_action(
    call: NamedDependency[Call], id: FromPath[str], data: JSONBody[Renewal]
) -> Success[Action]:
    """Order the agent to end an isolation `duration` from now, which is at most 7 days."""
    async with call.db.transaction() as tx:
        return success(as_seen_by(call, await orders.renew(tx, call, id, data.duration)))


router = Router(
    "/",
    tags=["Actions"],
    route_handlers=[report_actions, list_actions, get_action, undo_action, renew_action],
)

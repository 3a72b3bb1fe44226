from litestar import Router, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.entitlements import charge_body
from vedette_fleet.enforcement.approvals import lifecycle, store
from vedette_fleet.records.agents import lookup
from vedette_fleet.visibility import as_seen_by
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.approvals import Approval, ApprovalRequest, ApprovalStatus, Decision
from vedette_schema.wire import Collection, Success


class ApprovalQuery(PagedInOrg):
    status: ApprovalStatus | None = None
    agent_id: str | None = None


@post(
    "/api/agents/{agent_id:str}/approvals",
    guards=[requires("agent")],
    opt={"rate": "write", "idempotent": True},
)
async def request_approval(
    call: NamedDependency[Call], agent_id: FromPath[str], data: JSONBody[ApprovalRequest]
) -> Success[Approval]:
    """Ask for leave to take an action. No answer within an hour means no."""
    agent = await lookup.find(call.db, call, agent_id)

    async def request(tx: Transaction) -> Approval:
        charge_body(call, tx, agent.id)
        return await lifecycle.request(tx, call, agent, data)

    return success(as_seen_by(call, await call.once(Approval, request)))


@get(
    "/api/approvals",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(ApprovalQuery)},
)
async def list_approvals(
    call: NamedDependency[Call], params: NamedDependency[ApprovalQuery]
) -> Collection[Approval]:
    """List approvals, newest first."""
    org_id = call.scope(params.org_id)
    page = await store.page(call.db, org_id, params.status, params.agent_id, params.window)
    page.data = [as_seen_by(call, each) for each in page.data]
    return page


@get("/api/approvals/{id:str}", guards=[requires("viewer", "agent")], opt={"rate": "lookup"})
async def get_approval(call: NamedDependency[Call], id: FromPath[str]) -> Success[Approval]:
    """Show an approval. An agent may read its own."""
    approval = await lifecycle.find(call.db, call, id)
    lookup.require_own(call, approval.agent_id)
    return success(as_seen_by(call, approval))


@post(
    "/api/approvals/{id:str}", guards=[requires("analyst")], opt={"rate": "write"}, status_code=200
)
async def decide_approval(
    call: NamedDependency[Call], id: FromPath[str], data: JSONBody[Decision]
) -> Success[Approval]:
    """Approve or deny, once. A second decision, or one after the hour, is a 409."""
    async with call.db.transaction() as tx:
        return success(as_seen_by(call, await lifecycle.decide(tx, call, id, data)))


router = Router(
    "/",
    tags=["Approvals"],
    route_handlers=[request_approval, list_approvals, get_approval, decide_approval],
)

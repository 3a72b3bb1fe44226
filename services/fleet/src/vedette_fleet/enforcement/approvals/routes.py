from vedette_fleet.enforcement.approvals import lifecycle, store
from vedette_fleet.records.agents import lookup
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.approvals import Approval, ApprovalRequest, ApprovalStatus, Decision
from vedette_schema.wire import Collection

routes = Routes("Approvals")


class ApprovalQuery(PagedInOrg):
    status: ApprovalStatus | None = None
    agent_id: str | None = None


@routes.post(
    "/api/agents/{agent_id}/approvals", allow="agent", rate="write", status=201, idempotent=True
)
async def request_approval(call: Call, agent_id: str, body: ApprovalRequest) -> Approval:
    """Ask for leave to take an action. No answer within an hour means no."""
    agent = await lookup.find(call.db, call, agent_id)

    async def request(tx: Transaction) -> Approval:
        call.charge_storage(tx, agent.id)
        return await lifecycle.request(tx, call, agent, body)

    return await call.once(Approval, request)


@routes.get("/api/approvals", allow="viewer", rate="list")
async def list_approvals(call: Call, query: ApprovalQuery) -> Collection[Approval]:
    """List approvals, newest first."""
    org_id = call.scope(query.org_id)
    return await store.page(call.db, org_id, query.status, query.agent_id, query.window)


@routes.get("/api/approvals/{id}", allow=("viewer", "agent"), rate="lookup")
async def get_approval(call: Call, id: str) -> Approval:
    """Show an approval. An agent may read its own."""
    approval = await lifecycle.find(call.db, call, id)
    lookup.require_own(call, approval.agent_id)
    return approval


@routes.post("/api/approvals/{id}", allow="analyst", rate="write")
async def decide_approval(call: Call, id: str, body: Decision) -> Approval:
    """Approve or deny, once. A second decision, or one after the hour, is a 409."""
    async with call.db.transaction() as tx:
        return await lifecycle.decide(tx, call, id, body)

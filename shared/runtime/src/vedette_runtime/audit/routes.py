from typing import Literal

from vedette_runtime.audit import store
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.wire import AuditEntry, Collection, Timestamp

routes = Routes("Audit")


class AuditQuery(PagedInOrg):
    action: Literal["create", "update", "delete", "query"] | None = None
    since: Timestamp | None = None


@routes.get("/api/audit-log", allow="admin", rate="list")
async def list_audit_entries(call: Call, query: AuditQuery) -> Collection[AuditEntry]:
    """List who changed or read what, newest first."""
    org_id = call.scope(query.org_id)
    return await store.page(call.db, org_id, query.action, query.since, query.window)

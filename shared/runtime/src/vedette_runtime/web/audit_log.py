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
    org_id, key = call.scope(query.org_id), call.caller.credential
    marked_org = None if key.max_tlp else key.org_id  # an entry may tell of any marking
    return await store.page(call.db, org_id, marked_org, query.action, query.since, query.window)

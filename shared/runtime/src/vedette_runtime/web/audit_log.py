from typing import Literal

from litestar import Router, get
from litestar.di import NamedDependency

from vedette_runtime.audit import store
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_schema.wire import AuditEntry, Collection, Timestamp


class AuditQuery(PagedInOrg):
    action: Literal["create", "update", "delete", "query"] | None = None
    since: Timestamp | None = None


@get(
    "/api/audit-log",
    guards=[requires("admin")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(AuditQuery)},
)
async def list_audit_entries(
    call: NamedDependency[Call], params: NamedDependency[AuditQuery]
) -> Collection[AuditEntry]:
    """List who changed or read what, newest first."""
    org_id, key = call.scope(params.org_id), call.caller.credential
    marked_org = None if key.max_tlp else key.org_id  # an entry may tell of any marking
    return await store.page(call.db, org_id, marked_org, params.action, params.since, params.window)


router = Router("/", tags=["Audit"], route_handlers=[list_audit_entries])

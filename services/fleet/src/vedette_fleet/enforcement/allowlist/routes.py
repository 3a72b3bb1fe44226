from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.protected import breadth
from vedette_fleet.enforcement.allowlist import lifecycle, store
from vedette_fleet.fields import any_indicator
from vedette_fleet.records.versions.receipts import receipt
from vedette_fleet.records.versions.store import Change
from vedette_fleet.settings import FleetSettings
from vedette_fleet.visibility import acting_for, cleared_org
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Conflict, Invalid, NotFound
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.blocks import Allowed, AllowedDetail, AllowlistSource, NewAllowance
from vedette_schema.wire import Collection, Message, Success, narrow


class AllowlistQuery(PagedInOrg):
    source: AllowlistSource = "fleet"
    value: str | None = None


@post("/api/allowlist", guards=[requires("analyst")], opt={"rate": "write"})
async def allow(
    call: NamedDependency[Call],
    data: JSONBody[NewAllowance],
    settings: NamedDependency[FleetSettings],
) -> Success[AllowedDetail]:
    """Lift a value's blocks, and keep it off your agents' lists and out of what they share.

    A public suffix or a very wide range is 400 unless `confirm` is true.
    """
    indicator = any_indicator(data.value, "value")
    if data.expires_at and data.expires_at <= call.now:
        raise Invalid("expiresAt: must lie in the future")
    org = await acting_for(call, data.org_id)
    if not data.confirm and breadth.is_very_wide(indicator):
        cleared = cleared_org(call.caller.credential) == org.id
        async with call.among_queries():
            blocked = await store.count_blocked_within(
                call.db, org.id, indicator, marked_too=cleared
            )
        raise breadth.refusal(indicator, blocked)
    entry = Allowed(
        id=new_id("allow"),
        org_id=org.id,
        value=indicator.value,
        type=indicator.type,
        reason=data.reason,
        created_by=call.caller.credential.name,
        created_at=call.now,
        expires_at=data.expires_at,
    )
    async with call.db.transaction() as tx:
        stored = await lifecycle.add(tx, entry, settings.max_allowlist_entries)
        call.audit(tx, "create", "allowlist", f"{entry.value}: {entry.reason}", org.id)
    return success(await _detail(call.db, stored))


@get(
    "/api/allowlist",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(AllowlistQuery)},
)
async def list_allowlist(
    call: NamedDependency[Call], params: NamedDependency[AllowlistQuery]
) -> Collection[Allowed]:
    """List the entries made here or, with `source=intel`, those made on intel. Both hold."""
    value = params.value and any_indicator(params.value, "value").value
    return await store.page(call.db, call.scope(params.org_id), params.source, value, params.window)


@get("/api/allowlist/{id:str}", guards=[requires("viewer")], opt={"rate": "list"})
async def get_allowed(call: NamedDependency[Call], id: FromPath[str]) -> Success[AllowedDetail]:
    """Show an entry, and which agents have confirmed it."""
    return success(await _detail(call.db, await _find(call, id)))


@delete(
    "/api/allowlist/{id:str}", guards=[requires("analyst")], opt={"rate": "write"}, status_code=200
)
async def disallow(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """End an entry. The blocks that it lifted stay lifted."""
    entry = await _find(call, id)
    if entry.source == "intel":
        raise Conflict("This entry was made on intel. End it there, and it ends here too.")
    async with call.db.transaction() as tx:
        await lifecycle.remove(tx, entry)
        call.audit(tx, "delete", "allowlist", entry.value, entry.org_id)
    return success(Message(f"The entry for {entry.value} has ended."))


async def _find(call: Call, entry_id: str) -> store.StoredEntry:
    if entry := await store.get(call.db, entry_id, call.scope()):
        return entry
    raise NotFound("No such entry.")


async def _detail(db: Queries, entry: store.StoredEntry) -> AllowedDetail:
    return narrow(
        entry, AllowedDetail, receipt=await receipt(db, Change(entry.org_id, entry.version_at))
    )


router = Router(
    "/", tags=["Allowlist"], route_handlers=[allow, list_allowlist, get_allowed, disallow]
)

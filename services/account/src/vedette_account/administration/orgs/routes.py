from litestar import Router, get, patch, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_account.administration.orgs import rules, store
from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credential
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.sessions.lifecycle import apply_two_factor_rule
from vedette_runtime.access import store as access
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Conflict, Invalid, NotFound
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import InOrg, Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.access import Organisation
from vedette_schema.account import NewOrg, Org, OrgChange
from vedette_schema.wire import Collection, Success, encode


async def _find(db: Queries, org_id: str) -> Organisation:
    if org := await access.organisation(db, org_id):
        return org
    raise NotFound("No such organisation.")


@get(
    "/api/org",
    guards=[requires("admin")],
    opt={"rate": "lookup"},
    dependencies={"params": provide_query(InOrg)},
)
async def get_own_org(call: NamedDependency[Call], params: NamedDependency[InOrg]) -> Success[Org]:
    """Show your organisation."""
    return success(await _shown(call, call.scope(params.org_id) or call.caller.org.id))


@patch(
    "/api/org",
    guards=[requires("admin")],
    opt={"rate": "write"},
    dependencies={"params": provide_query(InOrg)},
)
async def change_own_org(
    call: NamedDependency[Call], params: NamedDependency[InOrg], data: JSONBody[OrgChange]
) -> Success[Org]:
    """Change your organisation's `name`, `shareIntel` or `requireTwoFactor`."""
    return success(await _change(call, call.scope(params.org_id) or call.caller.org.id, data))


@get(
    "/api/orgs",
    guards=[requires("operator")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(Paged)},
)
async def list_orgs(call: NamedDependency[Call], params: NamedDependency[Paged]) -> Collection[Org]:
    """List all organisations."""
    page = await store.page(call.db, params.window)
    return params.window.of([rules.view(org, call.now) for org in page.data], page.pagination.total)


@post("/api/orgs", guards=[requires("operator")], opt={"rate": "write"})
async def create_org(call: NamedDependency[Call], data: JSONBody[NewOrg]) -> Success[Org]:
    """Create an organisation: untrusted and on the community tier, unless you say otherwise."""
    if not (name := data.name or data.id):
        raise Invalid("name: is required")
    org = rules.changed(
        Organisation(id=data.id or new_id("org"), name=name), data, call.caller, call.now
    )
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        if await access.organisation(tx, org.id):
            raise Conflict("id: an organisation already has it")
        await changes.save(tx, org)
        call.audit(tx, "create", "organisations", encode(data).decode(), org.id)
    return success(rules.view(org, tx.now))


@get("/api/orgs/{id:str}", guards=[requires("operator")], opt={"rate": "lookup"})
async def get_org(call: NamedDependency[Call], id: FromPath[str]) -> Success[Org]:
    """Show an organisation."""
    return success(await _shown(call, id))


@patch("/api/orgs/{id:str}", guards=[requires("operator")], opt={"rate": "write"})
async def change_org(
    call: NamedDependency[Call], id: FromPath[str], data: JSONBody[OrgChange]
) -> Success[Org]:
    """Set an organisation's tier, trust, machine limit or trial."""
    return success(await _change(call, id, data))


async def _shown(call: Call, id: str) -> Org:
    return rules.view(await _find(call.db, id), call.now)


async def _change(call: Call, id: str, data: OrgChange) -> Org:
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        before = await _find(tx, id)
        org = rules.changed(before, data, call.caller, tx.now)
        await changes.save(tx, org)
        if org.require_two_factor != before.require_two_factor:
            await require_recent_sign_in(tx, call.caller)
            await apply_two_factor_rule(tx, org.id)
            own = await credential(tx, call.caller.credential.id)
            if own and own.needs_two_factor:
                raise Conflict("Set up two-factor for yourself first.", "own_two_factor_first")
        call.audit(tx, "update", "organisations", encode(rules.view(org, tx.now)).decode(), org.id)
    return rules.view(org, tx.now)


router = Router(
    "/",
    tags=["Organisations"],
    route_handlers=[get_own_org, change_own_org, list_orgs, create_org, get_org, change_org],
)

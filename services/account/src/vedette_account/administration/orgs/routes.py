from vedette_account.administration.orgs import rules, store
from vedette_account.identity.access import changes
from vedette_runtime.access import store as access
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Conflict, Invalid, NotFound
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import InOrg, Paged
from vedette_runtime.web.routing import Routes
from vedette_schema.access import Organisation
from vedette_schema.account import NewOrg, Org, OrgChange
from vedette_schema.wire import Collection, encode

routes = Routes("Organisations")


async def _find(db: Queries, org_id: str) -> Organisation:
    if org := await access.organisation(db, org_id):
        return org
    raise NotFound("No such organisation.")


@routes.get("/api/org", allow="admin", rate="lookup")
async def get_own_org(call: Call, query: InOrg) -> Org:
    """Show your organisation."""
    return await get_org(call, call.scope(query.org_id) or call.caller.org.id)


@routes.patch("/api/org", allow="admin", rate="write")
async def change_own_org(call: Call, query: InOrg, body: OrgChange) -> Org:
    """Change your organisation's `name` or `shareIntel`. The rest is for operators."""
    return await change_org(call, call.scope(query.org_id) or call.caller.org.id, body)


@routes.get("/api/orgs", allow="operator", rate="list")
async def list_orgs(call: Call, query: Paged) -> Collection[Org]:
    """List all organisations."""
    page = await store.page(call.db, query.window)
    return query.window.of([rules.view(org, call.now) for org in page.data], page.pagination.total)


@routes.post("/api/orgs", allow="operator", rate="write", status=201)
async def create_org(call: Call, body: NewOrg) -> Org:
    """Create an organisation: untrusted and on the community tier, unless you say otherwise."""
    if not (name := body.name or body.id):
        raise Invalid("name: is required")
    org = rules.changed(
        Organisation(id=body.id or new_id("org"), name=name), body, call.caller, call.now
    )
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        if await access.organisation(tx, org.id):
            raise Conflict("id: an organisation already has it")
        await changes.save(tx, org)
        call.audit(tx, "create", "organisations", encode(body).decode(), org.id)
    return rules.view(org, tx.now)


@routes.get("/api/orgs/{id}", allow="operator", rate="lookup")
async def get_org(call: Call, id: str) -> Org:
    """Show an organisation."""
    return rules.view(await _find(call.db, id), call.now)


@routes.patch("/api/orgs/{id}", allow="operator", rate="write")
async def change_org(call: Call, id: str, body: OrgChange) -> Org:
    """Set an organisation's tier, trust, machine limit or trial."""
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        org = rules.changed(await _find(tx, id), body, call.caller, tx.now)
        await changes.save(tx, org)
        call.audit(tx, "update", "organisations", encode(rules.view(org, tx.now)).decode(), org.id)
    return rules.view(org, tx.now)

from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_account.administration.keys import store
from vedette_account.administration.keys.lifecycle import PublishedKeys, issue
from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credential
from vedette_account.settings import AccountSettings
from vedette_runtime.errors import NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.account import CreatedKey, Key, NewKey
from vedette_schema.wire import Collection, Message, Success


@post("/api/keys", guards=[requires("admin")], opt={"rate": "write"})
async def create_key(
    call: NamedDependency[Call], data: JSONBody[NewKey], settings: NamedDependency[AccountSettings]
) -> Success[CreatedKey]:
    """Make an API key, good on all three services. It is shown only here."""
    org_id = call.scope(data.org_id) or call.caller.org.id
    async with call.db.transaction() as tx:
        key = await issue(tx, call.caller, org_id, data, settings.max_keys)
        ceiling = f", up to TLP {key.max_tlp}" if key.max_tlp else ""
        call.audit(tx, "create", "keys", f"{key.id}: {key.role} key {key.name}{ceiling}", org_id)
    return success(key)


@get(
    "/api/keys",
    guards=[requires("admin")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PagedInOrg)},
)
async def list_keys(
    call: NamedDependency[Call], params: NamedDependency[PagedInOrg]
) -> Collection[Key]:
    """List the live keys."""
    return await store.page(call.db, call.scope(params.org_id), call.now, params.window)


@delete("/api/keys/{id:str}", guards=[requires("admin")], opt={"rate": "write"}, status_code=200)
async def revoke_key(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """End a key, and the keys of viewer or above that it made."""
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        key = await credential(tx, id)
        if key is None or key.kind != "key" or not call.sees(key.org_id):
            raise NotFound("No such key.")
        changes.require_rank(call.caller, key.role, "revoke a key")
        await PublishedKeys().revoke(tx, key)
        call.audit(tx, "delete", "keys", f"{key.id}: {key.role} key {key.name}", key.org_id)
    return success(Message("The key is revoked."))


router = Router("/", tags=["API keys"], route_handlers=[create_key, list_keys, revoke_key])

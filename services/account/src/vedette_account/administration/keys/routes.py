from vedette_account.administration.keys import store
from vedette_account.administration.keys.lifecycle import PublishedKeys, issue
from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credential
from vedette_account.settings import AccountSettings
from vedette_runtime.errors import NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.account import CreatedKey, Key, NewKey
from vedette_schema.wire import Collection, Message

routes = Routes("API keys")


@routes.post("/api/keys", allow="admin", rate="write", status=201)
async def create_key(call: Call, body: NewKey, settings: AccountSettings) -> CreatedKey:
    """Make an API key, good on all three services. It is shown only here."""
    org_id = call.scope(body.org_id) or call.caller.org.id
    async with call.db.transaction() as tx:
        key = await issue(tx, call.caller, org_id, body, settings.max_keys)
        ceiling = f", up to TLP {key.max_tlp}" if key.max_tlp else ""
        call.audit(tx, "create", "keys", f"{key.id}: {key.role} key {key.name}{ceiling}", org_id)
    return key


@routes.get("/api/keys", allow="admin", rate="list")
async def list_keys(call: Call, query: PagedInOrg) -> Collection[Key]:
    """List the live keys."""
    return await store.page(call.db, call.scope(query.org_id), call.now, query.window)


@routes.delete("/api/keys/{id}", allow="admin", rate="write")
async def revoke_key(call: Call, id: str) -> Message:
    """End a key, and the keys of viewer or above that it made."""
    async with call.db.transaction() as tx:
        await changes.confirm(tx, call.caller)
        key = await credential(tx, id)
        if key is None or key.kind != "key" or not call.sees(key.org_id):
            raise NotFound("No such key.")
        changes.require_rank(call.caller, key.role, "revoke a key")
        await PublishedKeys().revoke(tx, key)
        call.audit(tx, "delete", "keys", f"{key.id}: {key.role} key {key.name}", key.org_id)
    return Message("The key is revoked.")

from vedette_intel.indicators.lookup import Lookups
from vedette_intel.protection import store
from vedette_intel.protection.overrides import Overrides
from vedette_runtime.errors import Invalid
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.intel import CreatedOverride, NewOverride, Override
from vedette_schema.wire import Collection, Message

routes = Routes("Allowlist and pins")
_RESOURCES = {"allow": "allowlist", "pin": "pins"}


@routes.post("/api/allowlist", allow="analyst", rate="write", status=201)
async def allow(
    call: Call, body: NewOverride, lookups: Lookups, overrides: Overrides
) -> CreatedOverride:
    """Keep a value off every list: with a range or a domain, all that lies in it too."""
    return await _add(call, "allow", body, lookups, overrides)


@routes.get("/api/allowlist", allow="analyst", rate="list")
async def list_allowlist(call: Call, query: PagedInOrg) -> Collection[Override]:
    """List your organisation's allowlist entries."""
    return await _list(call, "allow", query)


@routes.delete("/api/allowlist/{id}", allow="analyst", rate="write")
async def disallow(call: Call, id: str, overrides: Overrides) -> Message:
    """End an allowlist entry, so that the score applies again."""
    return await _remove(call, "allow", id, overrides)


@routes.post("/api/pins", allow="analyst", rate="write", status=201)
async def pin(
    call: Call, body: NewOverride, lookups: Lookups, overrides: Overrides
) -> CreatedOverride:
    """Hold a value at reputation 0. Protection beats a pin."""
    return await _add(call, "pin", body, lookups, overrides)


@routes.get("/api/pins", allow="analyst", rate="list")
async def list_pins(call: Call, query: PagedInOrg) -> Collection[Override]:
    """List your organisation's pins."""
    return await _list(call, "pin", query)


@routes.delete("/api/pins/{id}", allow="analyst", rate="write")
async def unpin(call: Call, id: str, overrides: Overrides) -> Message:
    """End a pin, so that the score applies again."""
    return await _remove(call, "pin", id, overrides)


async def _add(
    call: Call, kind: store.Kind, form: NewOverride, lookups: Lookups, overrides: Overrides
) -> CreatedOverride:
    call.require_trust(f"change the {_RESOURCES[kind]}")
    indicator, key = await lookups.resolve(form.value), call.caller.credential
    if form.expires_at and form.expires_at <= call.now:
        raise Invalid("expiresAt: must lie in the future")
    entry = Override(
        id=new_id(kind),
        value=indicator.value,
        type=indicator.type,
        reason=form.reason,
        org_id=key.org_id,
        created_by=key.name,
        created_at=call.now,
        expires_at=form.expires_at,
    )
    async with call.db.transaction() as tx:
        call.audit(tx, "create", _RESOURCES[kind], f"{entry.value}: {entry.reason}")
        return await overrides.add(tx, kind, entry)


async def _list(call: Call, kind: store.Kind, query: PagedInOrg) -> Collection[Override]:
    call.require_trust(f"read the {_RESOURCES[kind]}")
    return await store.page(call.db, kind, call.scope(query.org_id), query.window)


async def _remove(call: Call, kind: store.Kind, entry_id: str, overrides: Overrides) -> Message:
    call.require_trust(f"change the {_RESOURCES[kind]}")
    async with call.db.transaction() as tx:
        entry = await overrides.remove(tx, kind, entry_id, call.scope())
        call.audit(tx, "delete", _RESOURCES[kind], entry.value, entry.org_id)
    return Message(f"The entry for {entry.value} has ended.")

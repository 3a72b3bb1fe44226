from functools import partial

from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.entitlements import require_trust
from vedette_domain.protected import breadth
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import Clearance, reader
from vedette_intel.indicators.protection import store
from vedette_intel.intake.overrides.editor import OverrideEditor
from vedette_intel.intake.overrides.validation import RESOURCES, new_entry, refuse_disclosure
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.indicators import Indicator
from vedette_schema.intel import CreatedOverride, NewAllowlistEntry, NewOverride, Override
from vedette_schema.wire import Collection, Message, Success


@post("/api/allowlist", guards=[requires("analyst")], opt={"rate": "write"})
async def allow(
    call: NamedDependency[Call],
    data: JSONBody[NewAllowlistEntry],
    lookups: NamedDependency[Lookups],
    overrides: NamedDependency[OverrideEditor],
) -> Success[CreatedOverride]:
    """Keep a value off every list: with a range or a domain, all that lies in it too.

    A public suffix or a very wide range is 400 unless `confirm` is true. Entries are shared, so
    one for a value that you know only through marked evidence is 409 unless `disclose` is true.
    """
    entry = await new_entry(call, "allow", data, lookups)
    indicator = Indicator(entry.type, entry.value)
    if not data.disclose:
        advice = 'A retraction would not. If you mean to show it, send "disclose": true.'
        await refuse_disclosure(call, entry, lookups, "An allowlist entry", advice)
    if not data.confirm and breadth.is_very_wide(indicator):
        async with call.among_queries():
            listed = await store.count_listed_within(reader(call), indicator)
        raise breadth.refusal(indicator, listed)
    return success(
        await overrides.allow(entry, Clearance.of(call), partial(_audit_creation, call, "allow"))
    )


@get(
    "/api/allowlist",
    guards=[requires("analyst")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PagedInOrg)},
)
async def list_allowlist(
    call: NamedDependency[Call], params: NamedDependency[PagedInOrg]
) -> Collection[Override]:
    """List your organisation's allowlist entries."""
    return await _list(call, "allow", params)


@delete(
    "/api/allowlist/{id:str}", guards=[requires("analyst")], opt={"rate": "write"}, status_code=200
)
async def disallow(
    call: NamedDependency[Call], id: FromPath[str], overrides: NamedDependency[OverrideEditor]
) -> Success[Message]:
    """End an allowlist entry, so that the score applies again."""
    return success(await _remove(call, "allow", id, overrides))


@post("/api/pins", guards=[requires("analyst")], opt={"rate": "write"})
async def pin(
    call: NamedDependency[Call],
    data: JSONBody[NewOverride],
    lookups: NamedDependency[Lookups],
    overrides: NamedDependency[OverrideEditor],
) -> Success[CreatedOverride]:
    """Hold a value at reputation 0. Protection beats a pin.

    Pins are shared, so one for a value that you know only through marked evidence is 409.
    """
    entry = await new_entry(call, "pin", data, lookups)
    await refuse_disclosure(call, entry, lookups, "A pin", "Report it with its marking instead.")
    return success(await overrides.pin(entry, partial(_audit_creation, call, "pin")))


@get(
    "/api/pins",
    guards=[requires("analyst")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PagedInOrg)},
)
async def list_pins(
    call: NamedDependency[Call], params: NamedDependency[PagedInOrg]
) -> Collection[Override]:
    """List your organisation's pins."""
    return await _list(call, "pin", params)


@delete("/api/pins/{id:str}", guards=[requires("analyst")], opt={"rate": "write"}, status_code=200)
async def unpin(
    call: NamedDependency[Call], id: FromPath[str], overrides: NamedDependency[OverrideEditor]
) -> Success[Message]:
    """End a pin, so that the score applies again."""
    return success(await _remove(call, "pin", id, overrides))


def _audit_creation(call: Call, kind: store.Kind, tx: Transaction, entry: Override) -> None:
    call.audit(tx, "create", RESOURCES[kind], f"{entry.value}: {entry.reason}")


async def _list(call: Call, kind: store.Kind, query: PagedInOrg) -> Collection[Override]:
    require_trust(call, f"read the {RESOURCES[kind]}")
    return await store.page(call.db, kind, call.scope(query.org_id), query.window)


async def _remove(
    call: Call, kind: store.Kind, entry_id: str, overrides: OverrideEditor
) -> Message:
    require_trust(call, f"change the {RESOURCES[kind]}")

    def audit(tx: Transaction, entry: Override) -> None:
        call.audit(tx, "delete", RESOURCES[kind], entry.value, entry.org_id)

    end = overrides.disallow if kind == "allow" else overrides.unpin
    entry = await end(entry_id, call.scope(), audit)
    return Message(f"The entry for {entry.value} has ended.")


router = Router(
    "/",
    tags=["Allowlist and pins"],
    route_handlers=[allow, list_allowlist, disallow, pin, list_pins, unpin],
)

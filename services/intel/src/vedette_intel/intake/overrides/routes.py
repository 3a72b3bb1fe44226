from functools import partial

from vedette_domain.protected import breadth
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import Clearance, reader
from vedette_intel.indicators.protection import store
from vedette_intel.intake.overrides.editor import OverrideEditor
from vedette_intel.intake.overrides.validation import RESOURCES, new_entry, refuse_disclosure
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.indicators import Indicator
from vedette_schema.intel import CreatedOverride, NewAllowlistEntry, NewOverride, Override
from vedette_schema.wire import Collection, Message

routes = Routes("Allowlist and pins")


@routes.post("/api/allowlist", allow="analyst", rate="write", status=201)
async def allow(
    call: Call, body: NewAllowlistEntry, lookups: Lookups, overrides: OverrideEditor
) -> CreatedOverride:
    """Keep a value off every list: with a range or a domain, all that lies in it too.

    A public suffix or a very wide range is 400 unless `confirm` is true. Entries are shared, so
    one for a value that you know only through marked evidence is 409 unless `disclose` is true.
    """
    entry = await new_entry(call, "allow", body, lookups)
    indicator = Indicator(entry.type, entry.value)
    if not body.disclose:
        advice = 'A retraction would not. If you mean to show it, send "disclose": true.'
        await refuse_disclosure(call, entry, lookups, "An allowlist entry", advice)
    if not body.confirm and breadth.is_very_wide(indicator):
        async with call.among_queries():
            listed = await store.count_listed_within(reader(call), indicator)
        raise breadth.refusal(indicator, listed)
    return await overrides.allow(entry, Clearance.of(call), partial(_audit_creation, call, "allow"))


@routes.get("/api/allowlist", allow="analyst", rate="list")
async def list_allowlist(call: Call, query: PagedInOrg) -> Collection[Override]:
    """List your organisation's allowlist entries."""
    return await _list(call, "allow", query)


@routes.delete("/api/allowlist/{id}", allow="analyst", rate="write")
async def disallow(call: Call, id: str, overrides: OverrideEditor) -> Message:
    """End an allowlist entry, so that the score applies again."""
    return await _remove(call, "allow", id, overrides)


@routes.post("/api/pins", allow="analyst", rate="write", status=201)
async def pin(
    call: Call, body: NewOverride, lookups: Lookups, overrides: OverrideEditor
) -> CreatedOverride:
    """Hold a value at reputation 0. Protection beats a pin.

    Pins are shared, so one for a value that you know only through marked evidence is 409.
    """
    entry = await new_entry(call, "pin", body, lookups)
    await refuse_disclosure(call, entry, lookups, "A pin", "Report it with its marking instead.")
    return await overrides.pin(entry, partial(_audit_creation, call, "pin"))


@routes.get("/api/pins", allow="analyst", rate="list")
async def list_pins(call: Call, query: PagedInOrg) -> Collection[Override]:
    """List your organisation's pins."""
    return await _list(call, "pin", query)


@routes.delete("/api/pins/{id}", allow="analyst", rate="write")
async def unpin(call: Call, id: str, overrides: OverrideEditor) -> Message:
    """End a pin, so that the score applies again."""
    return await _remove(call, "pin", id, overrides)


def _audit_creation(call: Call, kind: store.Kind, tx: Transaction, entry: Override) -> None:
    call.audit(tx, "create", RESOURCES[kind], f"{entry.value}: {entry.reason}")


async def _list(call: Call, kind: store.Kind, query: PagedInOrg) -> Collection[Override]:
    call.require_trust(f"read the {RESOURCES[kind]}")
    return await store.page(call.db, kind, call.scope(query.org_id), query.window)


async def _remove(
    call: Call, kind: store.Kind, entry_id: str, overrides: OverrideEditor
) -> Message:
    call.require_trust(f"change the {RESOURCES[kind]}")

    def audit(tx: Transaction, entry: Override) -> None:
        call.audit(tx, "delete", RESOURCES[kind], entry.value, entry.org_id)

    end = overrides.disallow if kind == "allow" else overrides.unpin
    entry = await end(entry_id, call.scope(), audit)
    return Message(f"The entry for {entry.value} has ended.")

from functools import partial

from vedette_domain.protected import breadth
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.marked.audiences import Clearance, reader
from vedette_intel.protection import store
from vedette_intel.protection.overrides import Overrides
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, Invalid
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.indicators import Indicator
from vedette_schema.intel import CreatedOverride, NewAllowlistEntry, NewOverride, Override
from vedette_schema.markings import TLPS
from vedette_schema.wire import Collection, Message

routes = Routes("Allowlist and pins")
_RESOURCES = {"allow": "allowlist", "pin": "pins"}


@routes.post("/api/allowlist", allow="analyst", rate="write", status=201)
async def allow(
    call: Call, body: NewAllowlistEntry, lookups: Lookups, overrides: Overrides
) -> CreatedOverride:
    """Keep a value off every list: with a range or a domain, all that lies in it too.

    A public suffix or a very wide range is 400 unless `confirm` is true. Entries are shared, so
    one for a value that you know only through marked evidence is 409 unless `disclose` is true.
    """
    entry = await _entry(call, "allow", body, lookups)
    indicator = Indicator(entry.type, entry.value)
    if not body.disclose:
        advice = 'A retraction would not. If you mean to show it, send "disclose": true.'
        await _refuse_disclosure(call, entry, lookups, "An allowlist entry", advice)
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
async def disallow(call: Call, id: str, overrides: Overrides) -> Message:
    """End an allowlist entry, so that the score applies again."""
    return await _remove(call, "allow", id, overrides)


@routes.post("/api/pins", allow="analyst", rate="write", status=201)
async def pin(
    call: Call, body: NewOverride, lookups: Lookups, overrides: Overrides
) -> CreatedOverride:
    """Hold a value at reputation 0. Protection beats a pin.

    Pins are shared, so one for a value that you know only through marked evidence is 409.
    """
    entry = await _entry(call, "pin", body, lookups)
    await _refuse_disclosure(call, entry, lookups, "A pin", "Report it with its marking instead.")
    return await overrides.pin(entry, partial(_audit_creation, call, "pin"))


@routes.get("/api/pins", allow="analyst", rate="list")
async def list_pins(call: Call, query: PagedInOrg) -> Collection[Override]:
    """List your organisation's pins."""
    return await _list(call, "pin", query)


@routes.delete("/api/pins/{id}", allow="analyst", rate="write")
async def unpin(call: Call, id: str, overrides: Overrides) -> Message:
    """End a pin, so that the score applies again."""
    return await _remove(call, "pin", id, overrides)


async def _entry(call: Call, kind: store.Kind, form: NewOverride, lookups: Lookups) -> Override:
    call.require_trust(f"change the {_RESOURCES[kind]}")
    indicator, key = await lookups.resolve(form.value, db=reader(call)), call.caller.credential
    if form.expires_at and form.expires_at <= call.now:
        raise Invalid("expiresAt: must lie in the future")
    return Override(
        id=new_id(kind),
        value=indicator.value,
        type=indicator.type,
        reason=form.reason,
        org_id=key.org_id,
        created_by=key.name,
        created_at=call.now,
        expires_at=form.expires_at,
    )


async def _refuse_disclosure(
    call: Call, entry: Override, lookups: Lookups, what: str, advice: str
) -> None:
    if tlp := await lookups.marking(Indicator(entry.type, entry.value), reader(call)):
        raise Conflict(
            f"value: {entry.value} is known only through TLP:{TLPS[tlp].upper()} evidence. {what} "
            f"would show it, and your reason, outside your organisation. {advice}",
            "would_disclose",
        )


def _audit_creation(call: Call, kind: store.Kind, tx: Transaction, entry: Override) -> None:
    call.audit(tx, "create", _RESOURCES[kind], f"{entry.value}: {entry.reason}")


async def _list(call: Call, kind: store.Kind, query: PagedInOrg) -> Collection[Override]:
    call.require_trust(f"read the {_RESOURCES[kind]}")
    return await store.page(call.db, kind, call.scope(query.org_id), query.window)


async def _remove(call: Call, kind: store.Kind, entry_id: str, overrides: Overrides) -> Message:
    call.require_trust(f"change the {_RESOURCES[kind]}")

    def audit(tx: Transaction, entry: Override) -> None:
        call.audit(tx, "delete", _RESOURCES[kind], entry.value, entry.org_id)

    end = overrides.disallow if kind == "allow" else overrides.unpin
    entry = await end(entry_id, call.scope(), audit)
    return Message(f"The entry for {entry.value} has ended.")

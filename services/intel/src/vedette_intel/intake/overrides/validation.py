"""Checks a request for an allowlist entry or a pin."""

from vedette_domain.entitlements import require_trust
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import reader
from vedette_intel.indicators.protection import store
from vedette_runtime.errors import Conflict, Invalid
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.indicators import Indicator
from vedette_schema.intel import NewOverride, Override
from vedette_schema.markings import TLPS

RESOURCES = {"allow": "allowlist", "pin": "pins"}


async def new_entry(call: Call, kind: store.Kind, form: NewOverride, lookups: Lookups) -> Override:
    require_trust(call, f"change the {RESOURCES[kind]}")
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


async def refuse_disclosure(
    call: Call, entry: Override, lookups: Lookups, what: str, advice: str
) -> None:
    if tlp := await lookups.marking(Indicator(entry.type, entry.value), reader(call)):
        raise Conflict(
            f"value: {entry.value} is known only through TLP:{TLPS[tlp].upper()} evidence. {what} "
            f"would show it, and your reason, outside your organisation. {advice}",
            "would_disclose",
        )

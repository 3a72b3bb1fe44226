from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.evidence.retractions import retraction, store
from vedette_intel.evidence.retractions.store import Target
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import reader
from vedette_intel.indicators.revisions import RETRACTIONS
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Retracted, Retraction
from vedette_schema.wire import Success


@post("/api/retractions", guards=[requires("analyst")], opt={"rate": "write"})
async def retract(
    call: NamedDependency[Call],
    data: JSONBody[Retraction],
    lookups: NamedDependency[Lookups],
    recorder: NamedDependency[ReportRecorder],
) -> Success[Retracted]:
    """Delete the evidence that matches all that is given of a value, a reporter and a source.

    An analyst retracts what their own organisation reported, and an operator what anyone did.
    """
    if data.value is None and data.reporter is None and data.source is None:
        raise Invalid("value or reporter or source: one of them is required")
    db = reader(call)
    indicator = None if data.value is None else await lookups.resolve(data.value, db=db)
    value = indicator.value if indicator else None
    target = Target(value and indicator_id(value), data.reporter, call.scope())
    target.source, target.insider, target.purge = data.source, call.caller.org.id, data.purge
    # The audit entry is marked unless clear evidence matches. Marked evidence is not consulted: it
    # is gone when the request is repeated, and that entry would reveal the value.
    marked = not await store.matches_shared(call.db, target)
    is_subscribed = await store.matches_subscribed(call.db, target)
    who = (data.reporter or "every reporter") + (f" as {data.source}" if data.source else "")
    note = f"{value or 'Everything'} from {who}: {data.reason}"
    result = await retraction.retract(
        call.db,
        recorder.claims,
        target,
        audit=lambda tx: call.audit(tx, "delete", "retractions", note, marked=marked),
        revision=RETRACTIONS,  # A subscription restates what its source still holds.
    )
    if not result.evidence:
        result.warnings.append(
            "No evidence that you may retract matches. A lookup with explain shows a value's."
        )
    if is_subscribed:
        result.warnings.append(
            "A subscription gave some of this, and restores it within a day if its source still "
            "has it. To prevent that, allowlist the value, or pause or remove the subscription."
        )
    if indicator and (now := await lookups.look_up(indicator, call.trusted, db)).listed:
        cause = f"as a part of {now.covered_by}" if now.covered_by else "on other evidence or a pin"
        result.warnings.append(f"It is still listed, {cause}. Allowlisting ends that.")
    return success(result)


router = Router("/", tags=["Retractions"], route_handlers=[retract])

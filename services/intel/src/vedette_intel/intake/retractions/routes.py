from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.evidence.retractions import retraction, store
from vedette_intel.evidence.retractions.store import Target
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import reader
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Retracted, Retraction

routes = Routes("Retractions")


@routes.post("/api/retractions", allow="analyst", rate="write", status=201)
async def retract(
    call: Call, body: Retraction, lookups: Lookups, recorder: ReportRecorder
) -> Retracted:
    """Delete the evidence that matches all that is given of a value, a reporter and a source.

    An analyst retracts what their own organisation reported, and an operator what anyone did.
    """
    if body.value is None and body.reporter is None and body.source is None:
        raise Invalid("value or reporter or source: one of them is required")
    db = reader(call)
    indicator = None if body.value is None else await lookups.resolve(body.value, db=db)
    value = indicator.value if indicator else None
    target = Target(value and indicator_id(value), body.reporter, call.scope())
    target.source, target.insider, target.purge = body.source, call.caller.org.id, body.purge
    # The audit entry is marked unless clear evidence matches. Marked evidence is not consulted: it
    # is gone when the request is repeated, and that entry would reveal the value.
    marked = not await store.matches_shared(call.db, target)
    who = (body.reporter or "every reporter") + (f" as {body.source}" if body.source else "")
    note = f"{value or 'Everything'} from {who}: {body.reason}"
    result = await retraction.retract(
        call.db,
        recorder.claims,
        target,
        audit=lambda tx: call.audit(tx, "delete", "retractions", note, marked=marked),
    )
    if not result.evidence:
        result.warnings.append("No evidence that you may retract matches. See ?explain=true.")
    if indicator and (now := await lookups.look_up(indicator, call.trusted, db)).listed:
        cause = f"as a part of {now.covered_by}" if now.covered_by else "on other evidence or a pin"
        result.warnings.append(f"It is still listed, {cause}. Allowlisting ends that.")
    return result

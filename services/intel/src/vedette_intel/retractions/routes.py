from vedette_intel.indicators.lookup import Lookups
from vedette_intel.retractions import retracting
from vedette_intel.retractions.store import Target
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Retracted, Retraction

routes = Routes("Retractions")


@routes.post("/api/retractions", allow="analyst", rate="write", status=201)
async def retract(call: Call, body: Retraction, lookups: Lookups) -> Retracted:
    """Delete the evidence on a value, from a reporter, or both.

    An analyst retracts what their own organisation reported, and an operator what anyone did.
    """
    if body.value is None and body.reporter is None:
        raise Invalid("value or reporter: one of them is required")
    indicator = None if body.value is None else await lookups.resolve(body.value)
    value = indicator.value if indicator else None
    target = Target(value and indicator_id(value), body.reporter, call.scope())
    note = f"{value or 'Everything'} from {body.reporter or 'every reporter'}: {body.reason}"
    result = await retracting.retract(
        call.db, target, audit=lambda tx: call.audit(tx, "delete", "retractions", note)
    )
    if not result.evidence:
        result.warnings.append("No evidence that you may retract matches. See ?explain=true.")
    if indicator and (now := await lookups.look_up(indicator, call.trusted)).listed:
        cause = f"as a part of {now.covered_by}" if now.covered_by else "on other evidence or a pin"
        result.warnings.append(f"It is still listed, {cause}. Allowlisting ends that.")
    return result

from vedette_fleet.agents import enrolment
from vedette_fleet.settings import FleetSettings
from vedette_fleet.threats import intake
from vedette_runtime.errors import Invalid
from vedette_runtime.freeform import ObjectLimit
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.fleet import EventBatch, Received

routes = Routes("Threat events")


@routes.post("/api/agents/{agent_id}/events", allow="agent", rate="write", idempotent=True)
async def report_events(
    call: Call, agent_id: str, body: EventBatch, settings: FleetSettings
) -> Received:
    """Store a batch of an agent's events, whole or not at all."""
    if len(body.events) > settings.max_events:
        raise Invalid(f"events: holds more than the limit of {settings.max_events}")
    agent = await enrolment.find(call.db, call, agent_id)
    org = await call.runtime.directory.organisation(agent.org_id)
    limit = ObjectLimit.of(settings, trusted=org.trusted)
    call.charge_storage(agent.id)
    return await call.once(Received, lambda tx: intake.take(tx, agent, org, body.events, limit))

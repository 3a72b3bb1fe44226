from msgspec.structs import asdict

from vedette_fleet.agents import enrolment, store
from vedette_fleet.agents.heartbeats import Heartbeats
from vedette_fleet.settings import FleetSettings
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.fleet import Agent, Heartbeat, Pulse, Registered, Registration
from vedette_schema.wire import Collection, Message

routes = Routes("Agents")


@routes.post("/api/agents/register", allow="enroller", rate="write", idempotent=True)
async def register_agent(call: Call, body: Registration, settings: FleetSettings) -> Registered:
    """Register an agent, and give it a key of its own."""
    org = await call.acting_for(body.org_id)
    agent = await call.once(Agent, lambda tx: enrolment.enrol(tx, call, org, body, settings))
    key = await enrolment.agent_key(call, agent)
    return Registered(**asdict(agent), agent_key=key, heartbeat_interval=settings.heartbeat_seconds)


@routes.post("/api/agents/{agent_id}/heartbeat", allow="agent", rate="heartbeat")
async def heartbeat(call: Call, agent_id: str, body: Heartbeat, heartbeats: Heartbeats) -> Pulse:
    """Say that an agent is alive, and learn what is waiting for it."""
    key = call.caller.credential
    if key.role == "agent" and key.id != agent_id:
        await enrolment.find(call.db, call, agent_id)  # raises the right refusal
    connects_from = call.address if key.role in ("agent", "gateway") else None
    return await heartbeats.take(store.Beat(agent_id, call.scope(), connects_from, **asdict(body)))


@routes.get("/api/agents", allow="viewer", rate="list")
async def list_agents(call: Call, query: PagedInOrg) -> Collection[Agent]:
    """List the agents, newest first."""
    return await store.page(call.db, call.scope(query.org_id), query.window)


@routes.delete("/api/agents/{agent_id}", allow="admin", rate="write")
async def remove_agent(call: Call, agent_id: str) -> Message:
    """Remove an agent and revoke its key. Its events stay."""
    async with call.db.transaction() as tx:
        agent = await enrolment.find(tx, call, agent_id)
        await enrolment.remove(tx, [agent.id])
        call.audit(tx, "delete", "agents", f"{agent.id}: {agent.hostname}", agent.org_id)
    return Message("The agent is removed.")

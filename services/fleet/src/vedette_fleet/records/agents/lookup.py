"""Finds the agent that a request is about, if the caller may reach it."""

from vedette_fleet.records.agents import store
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Forbidden, NotFound
from vedette_runtime.web.call import Call
from vedette_schema.fleet import Agent


def unknown_agent() -> NotFound:
    return NotFound("No such agent. An agent that gets this answer should register again.")


def require_own(call: Call, agent_id: str) -> None:
    key = call.caller.credential
    if key.role == "agent" and key.id != agent_id:
        raise Forbidden("An agent's key works for that agent alone.")


async def find(db: Queries, call: Call, agent_id: str) -> Agent:
    agent = await store.get(db, agent_id)
    if agent is None or not call.sees(agent.org_id):
        raise unknown_agent()
    require_own(call, agent_id)
    return agent

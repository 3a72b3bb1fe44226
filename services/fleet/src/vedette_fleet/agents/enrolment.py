"""Registering agents, and finding the one that a request is about."""

import hmac
import secrets

import msgspec

from vedette_fleet.agents import store
from vedette_fleet.approvals import deciding
from vedette_fleet.blocks import host_blocks
from vedette_fleet.fields import one_address
from vedette_fleet.hosts.reports import spared_rows
from vedette_fleet.policies import store as policies
from vedette_fleet.settings import FleetSettings
from vedette_fleet.spared import store as spared
from vedette_runtime.access import store as access
from vedette_runtime.access import tokens
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden, Invalid, NotFound
from vedette_runtime.events.chunks import chunks
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.access import Organisation
from vedette_schema.events import AgentsChanged, AgentState, Event
from vedette_schema.fleet import Agent, Registration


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


def checked_tags(tags: list[str], settings: FleetSettings) -> list[str]:
    if len(tags) > settings.max_tags:
        raise Invalid(f"tags: holds more than the limit of {settings.max_tags}")
    return list(dict.fromkeys(tags))


async def enrol(
    tx: Transaction,
    call: Call,
    org: Organisation,
    form: Registration,
    settings: FleetSettings,
    twin: Agent | None = None,
) -> Agent:
    """A machine that was copied from `twin` gets that agent's tags and overrides."""
    # A host may know only its link-local address, which comes with a zone.
    address = one_address(form.ip.partition("%")[0], "ip") if form.ip else call.address
    agent = Agent(
        id=new_id("agent"),
        org_id=org.id,
        hostname=form.hostname,
        os=form.os,
        version=form.version,
        ip=address,
        tags=twin.tags if twin else checked_tags(form.tags, settings),
        status="online",
        last_heartbeat=None,
        registered_at=tx.now,
        origin=twin.reporter if twin else None,
    )
    salt = secrets.token_bytes(32)
    _, key = tokens.mint(
        "agent",
        org_id=org.id,
        role="agent",
        name=agent.hostname,
        now=tx.now,
        max_tlp=call.caller.credential.max_tlp,
        randomness=_derive(salt, call),
    )
    await store.insert(tx, agent, call.address, salt)
    await policies.start_counting(tx, agent.id)
    if twin:
        await policies.copy_overrides(tx, twin.id, agent.id)
    await spared.add(tx, list(spared_rows(agent.id, org.id, "own", [address, call.address])))
    await access.save_credentials(tx, [msgspec.structs.replace(key, id=agent.id)])
    limit = org.machine_limit_at(tx.now)
    full = f"The organisation has its limit of {limit} machines. Remove one, or ask the operator."
    tx.cap("agents", org.id, limit, Forbidden(full, "machine_limit"))
    tx.emit(AgentsChanged([AgentState(agent.id, org.id)]))
    note = f", a copy of {twin.id}" if twin else ""
    call.audit(tx, "create", "agents", f"{agent.id}: {agent.hostname}{note}", org.id)
    return agent


async def remove(tx: Transaction, ids: list[str], *, final: bool) -> None:
    """Their keys, approvals and own blocks end. Their events stay, with their hostnames.

    An agent whose removal is `final` is told not to enrol again.
    """
    for chunk in chunks(await store.remove(tx, ids, final=final)):
        tx.emit(AgentsChanged(chunk))
    await spared.end_of_agents(tx, ids)
    await host_blocks.end_of_removed(tx, ids)
    await deciding.end_of_removed(tx, ids)
    await access.delete_credentials(tx, ids)


async def agent_key(call: Call, agent: Agent) -> str | None:
    """The key is derived and not stored, so that a retry can have it until the first heartbeat."""
    salt = await store.key_salt(call.db, agent.id)
    return tokens.new_token(tokens.PREFIXES["agent"], _derive(salt, call)) if salt else None


def _derive(salt: bytes, call: Call) -> bytes:
    return hmac.digest(call.token.encode(), salt, "sha256")


async def snapshot(db: Queries, after: str) -> tuple[Event, str] | None:
    page = await store.states_after(db, after)
    return (AgentsChanged(page), page[-1].id) if page else None

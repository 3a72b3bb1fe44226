"""Enrolling and removing agents, and deriving their keys."""

import hmac
import secrets

import msgspec

from vedette_domain.event_chunks import chunks
from vedette_fleet.enforcement.actions import store as actions
from vedette_fleet.enforcement.approvals import lifecycle as approval_lifecycle
from vedette_fleet.enforcement.blocklist import host_blocks
from vedette_fleet.enforcement.policies import store as policies
from vedette_fleet.enforcement.spared import store as spared
from vedette_fleet.fields import checked_tags, one_address
from vedette_fleet.records.agents import store as agents
from vedette_fleet.settings import FleetSettings
from vedette_fleet.telemetry.heartbeats.host_reports import spared_rows
from vedette_runtime.access import store as access
from vedette_runtime.access import tokens
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.access import Organisation
from vedette_schema.events import AgentsChanged, AgentState, Event
from vedette_schema.fleet import Agent, Registration


async def enrol(
    tx: Transaction,
    call: Call,
    org: Organisation,
    form: Registration,
    settings: FleetSettings,
    original: Agent | None = None,
) -> Agent:
    """Register an agent. A clone of `original` gets that agent's tags and overrides."""
    # A link-local IPv6 address may come with a zone, as in `fe80::1%eth0`, which is dropped.
    address = one_address(form.ip.partition("%")[0], "ip") if form.ip else call.address
    agent = Agent(
        id=new_id("agent"),
        org_id=org.id,
        hostname=form.hostname,
        os=form.os,
        version=form.version,
        ip=address,
        tags=original.tags if original else checked_tags(form.tags, settings),
        status="online",
        last_heartbeat=None,
        registered_at=tx.now,
        origin=original.reporter if original else None,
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
    await agents.insert(tx, agent, call.address, salt)
    await policies.start_counting(tx, agent.id)
    if original:
        await policies.copy_overrides(tx, original.id, agent.id)
    await spared.add(tx, list(spared_rows(agent.id, org.id, "own", [address, call.address])))
    await access.save_credentials(tx, [msgspec.structs.replace(key, id=agent.id)])
    limit = org.machine_limit_at(tx.now)
    full = f"The organisation has its limit of {limit} machines. Remove one, or ask the operator."
    tx.cap("agents", org.id, limit, Forbidden(full, "machine_limit"))
    tx.emit(AgentsChanged([AgentState(agent.id, org.id)]))
    note = f", a copy of {original.id}" if original else ""
    call.audit(tx, "create", "agents", f"{agent.id}: {agent.hostname}{note}", org.id)
    return agent


async def remove(tx: Transaction, ids: list[str], *, final: bool) -> None:
    """Remove agents, and end their keys, approvals, orders and host blocks. Their events stay.

    An agent whose removal is `final` is told not to enrol again.
    """
    for chunk in chunks(await agents.remove(tx, ids, final=final)):
        tx.emit(AgentsChanged(chunk))
    await spared.end_of_agents(tx, ids)
    await host_blocks.end_of_removed(tx, ids)
    await approval_lifecycle.end_of_removed(tx, ids)
    await actions.close_for(tx, ids)
    await access.delete_credentials(tx, ids)


async def agent_key(call: Call, agent: Agent) -> str | None:
    """Derive the agent's key from the enrolling token and a stored salt.

    This lets a retried registration get the same key although no key is stored. The first heartbeat
    deletes the salt, and from then on this returns None.
    """
    salt = await agents.key_salt(call.db, agent.id)
    return tokens.new_token(tokens.PREFIXES["agent"], _derive(salt, call)) if salt else None


def _derive(salt: bytes, call: Call) -> bytes:
    return hmac.digest(call.token.encode(), salt, "sha256")


async def snapshot(db: Queries, after: str) -> tuple[Event, str] | None:
    page = await agents.states_after(db, after)
    return (AgentsChanged(page), page[-1].id) if page else None

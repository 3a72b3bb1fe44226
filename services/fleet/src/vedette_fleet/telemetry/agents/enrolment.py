"""Enrolling and removing agents, and deriving their keys."""

import hmac
import secrets
from collections import defaultdict
from functools import partial
from typing import NamedTuple

from msgspec.structs import asdict, replace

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
from vedette_fleet.telemetry.installers import store as installers
from vedette_runtime.access import store as access
from vedette_runtime.access import tokens
from vedette_runtime.concurrency.batcher import Batcher
from vedette_runtime.concurrency.cache import Cache
from vedette_runtime.db import idempotency
from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, Forbidden, Unavailable
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.access import Credential, Organisation
from vedette_schema.events import AgentsChanged, AgentState, Event
from vedette_schema.fleet import Agent, Registered, Registration


class _Applicant(NamedTuple):
    call: Call
    org: Organisation
    agent: Agent
    original: Agent | None
    salt: bytes
    token: str
    key: Credential


class Enrolments:
    """Those of one organisation that arrive together share a commit, and are answered after it."""

    def __init__(self, db: Database, settings: FleetSettings) -> None:
        self._db = db
        self._settings = settings
        self._batchers: defaultdict[str, Batcher[_Applicant, bool]] = defaultdict(
            lambda: Batcher(self._store_together, limit=100, linger=0.02)
        )
        # An installer is stored with its credential, and never changes.
        self._invitations = Cache(partial(installers.invitation, db), lambda _: 0, capacity=1000)

    async def register(self, call: Call, org: Organisation, form: Registration) -> Registered:
        if invitation := await self._invitations.get(call.caller.credential.id):
            # Tags choose the policy, and an agent's address is never blocked.
            form = replace(form, tags=invitation.tags, ip=None)
        return await self._enrol(self._applicant(call, org, form, None))

    async def split(
        self, call: Call, org: Organisation, form: Registration, original: Agent
    ) -> Registered:
        """Register a clone of `original`, which gets that agent's tags and overrides."""
        return await self._enrol(self._applicant(call, org, form, original))

    def _applicant(
        self, call: Call, org: Organisation, form: Registration, original: Agent | None
    ) -> _Applicant:
        # A link-local IPv6 address may come with a zone, as in `fe80::1%eth0`, which is dropped.
        address = one_address(form.ip.partition("%")[0], "ip") if form.ip else call.address
        agent = Agent(
            id=new_id("agent"),
            org_id=org.id,
            hostname=form.hostname,
            os=form.os,
            version=form.version,
            ip=address,
            tags=original.tags if original else checked_tags(form.tags, self._settings),
            status="online",
            last_heartbeat=None,
            registered_at=call.now,
            origin=original.reporter if original else None,
        )
        salt = secrets.token_bytes(32)
        token, key = tokens.mint(
            "agent",
            org_id=org.id,
            role="agent",
            name=agent.hostname,
            now=agent.registered_at,
            max_tlp=call.caller.credential.max_tlp,
            randomness=_derive(salt, call),
        )
        return _Applicant(call, org, agent, original, salt, token, replace(key, id=agent.id))

    async def _enrol(self, applicant: _Applicant) -> Registered:
        call, agent = applicant.call, applicant.agent

        async def store_alone(tx: Transaction) -> Agent:
            await _store(tx, [applicant])
            return applicant.agent

        if not await self._batchers[agent.org_id](applicant):
            agent = await call.once(Agent, store_alone)
        key = applicant.token if agent is applicant.agent else await _earlier_key(call, agent)
        interval = self._settings.heartbeat_seconds
        return Registered(**asdict(agent), agent_key=key, heartbeat_interval=interval)

    async def _store_together(self, applicants: list[_Applicant]) -> list[bool]:
        """Store all or none. After a failure each tries alone, and so gets its own answer.

        The usual causes are the limit of machines, and a retry of a request that was stored.
        """
        try:
            async with self._db.transaction() as tx:
                for each in applicants:
                    _remember(tx, each.call, each.agent)
                await _store(tx, applicants)
        except Unavailable:
            raise  # the commit may have happened
        except Exception:
            return [False] * len(applicants)
        return [True] * len(applicants)


def _remember(tx: Transaction, call: Call, agent: Agent) -> None:
    """Leave the record by which `Call.once` knows a retry."""
    if key := call.headers.get("idempotency-key"):
        idempotency.remember_unclaimed(tx, call.caller.credential.id, key, call.digest, agent)


async def _store(tx: Transaction, applicants: list[_Applicant]) -> None:
    """The applicants are all of one organisation."""
    org = applicants[-1].org
    await agents.insert(tx, [(each.agent, each.call.address, each.salt) for each in applicants])
    await policies.start_counting(tx, [each.agent.id for each in applicants])
    own: set[spared.SparedRow] = set()
    for call, _, agent, original, *_ in applicants:
        if original:
            await policies.copy_overrides(tx, original.id, agent.id)
        own |= spared_rows(agent.id, org.id, "own", list({agent.ip, call.address}))
        note = f", a copy of {original.id}" if original else ""
        call.audit(tx, "create", "agents", f"{agent.id}: {agent.hostname}{note}", org.id)
    await spared.add(tx, list(own))
    await access.save_credentials(tx, [each.key for each in applicants])
    limit = org.machine_limit_at(tx.now)
    full = f"The organisation has its limit of {limit} machines. Remove one, or ask the operator."
    tx.cap("agents", org.id, limit, Forbidden(full, "machine_limit"))
    for chunk in chunks([AgentState(each.agent.id, org.id) for each in applicants]):
        tx.emit(AgentsChanged(chunk))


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


async def _earlier_key(call: Call, agent: Agent) -> str | None:
    """Derive the agent's key from the enrolling token and a stored salt.

    This lets a retried registration get the same key although no key is stored. The first heartbeat
    deletes the salt, and from then on this returns None.
    """
    if salt := await agents.key_salt(call.db, agent.id):
        return tokens.new_token(tokens.PREFIXES["agent"], _derive(salt, call))
    if await agents.get(call.db, agent.id) is None:
        raise Conflict("Idempotency-Key: the agent that it registered was removed. Use a new key.")
    return None


def _derive(salt: bytes, call: Call) -> bytes:
    return hmac.digest(call.token.encode(), salt, "sha256")


async def snapshot(db: Queries, after: str) -> tuple[Event, str] | None:
    page = await agents.states_after(db, after)
    return (AgentsChanged(page), page[-1].id) if page else None

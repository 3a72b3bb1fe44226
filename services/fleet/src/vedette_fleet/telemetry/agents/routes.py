from typing import cast

from litestar import Router, delete, get, patch, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_fleet.enforcement.policies import store as policies
from vedette_fleet.fields import checked_tags
from vedette_fleet.records.agents import lookup
from vedette_fleet.records.agents import store as agents
from vedette_fleet.settings import FleetSettings
from vedette_fleet.telemetry.agents import enrolment
from vedette_fleet.telemetry.agents.enrolment import Enrolments
from vedette_fleet.telemetry.heartbeats import host_reports
from vedette_fleet.telemetry.heartbeats.intake import Heartbeats
from vedette_fleet.telemetry.heartbeats.store import Beat
from vedette_fleet.visibility import about_agent, acting_for, cleared_org
from vedette_runtime.db.queries import Window
from vedette_runtime.errors import Forbidden
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import InOrg, Limit, Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.fleet import (
    Agent,
    AgentDetail,
    AgentRetagged,
    AgentStatus,
    Heartbeat,
    Pulse,
    Registered,
    Registration,
    Retagging,
)
from vedette_schema.installers import Enrolment
from vedette_schema.versions import version, version_time
from vedette_schema.wire import Collection, Message, Positive, Success, narrow

_UNPAGED = Window(1, 10_000)


class AgentQuery(InOrg):
    status: AgentStatus | None = None
    hostname: str | None = None
    q: str | None = None
    tag: list[str] = []
    page: Positive | None = None
    limit: Limit | None = None

    @property
    def window(self) -> Window:
        given = {name: value for name in ("page", "limit") if (value := getattr(self, name))}
        return Paged(**given).window if given else _UNPAGED


@post(
    "/api/agents/register",
    guards=[requires("enroller")],
    opt={"rate": "write", "idempotent": True},
    status_code=200,
)
async def register_agent(
    call: NamedDependency[Call],
    data: JSONBody[Registration],
    enrolments: NamedDependency[Enrolments],
) -> Success[Registered]:
    """Register an agent, and give it a key of its own.

    With an installer's token the agent gets that installer's tags, and `tags` and `ip` are ignored.
    """
    org = await acting_for(call, data.org_id)
    return success(await enrolments.register(call, org, data))


@post(
    "/api/agents/{agent_id:str}/split",
    guards=[requires("agent")],
    opt={"rate": "write", "idempotent": True},
    status_code=200,
)
async def split_agent(
    call: NamedDependency[Call],
    agent_id: FromPath[str],
    data: JSONBody[Registration],
    enrolments: NamedDependency[Enrolments],
) -> Success[Registered]:
    """Give a machine that was copied from an agent an identity of its own, with that one's tags."""
    original = await lookup.find(call.db, call, agent_id)
    org = await call.runtime.directory.organisation(original.org_id)
    return success(await enrolments.split(call, org, data, original))


@post(
    "/api/agents/{agent_id:str}/heartbeat",
    guards=[requires("agent")],
    opt={"rate": "heartbeat", "hot": True},
    status_code=200,
)
async def heartbeat(
    call: NamedDependency[Call],
    agent_id: FromPath[str],
    data: JSONBody[Heartbeat],
    heartbeats: NamedDependency[Heartbeats],
) -> Success[Pulse]:
    """Say that an agent is alive, and learn what is waiting for it."""
    key = call.caller.credential
    if key.role == "agent" and key.id != agent_id:
        await lookup.find(call.db, call, agent_id)  # raises 404 or 403
    connects_from = call.address if key.role in ("agent", "gateway") else None
    host = host_reports.checked(data.host) if data.host else None
    beat = narrow(
        data,
        Beat,
        id=agent_id,
        within=call.scope(),
        connects_from=connects_from,
        bundle_at=version_time(data.bundle_version),
        host_digest=host.digest if host else None,
        beat=host.state.beat if host else None,
        nonce=host.state.nonce if host else None,
    )
    return success(await heartbeats.take(beat, host))


@get(
    "/api/agents",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(AgentQuery)},
)
async def list_agents(
    call: NamedDependency[Call], params: NamedDependency[AgentQuery]
) -> Collection[Agent]:
    """List agents, newest first: up to 10,000, or 8 MiB, unless `page` or `limit` is given.

    `q` is any part of a hostname, in any case. An agent must have every `tag` that is named.
    """
    org_id = call.scope(params.org_id)
    page = await agents.page(
        call.db, org_id, params.status, params.hostname, params.q, params.tag, params.window
    )
    return cast(Collection[Agent], page)  # they are encoded already


@get("/api/agents/{agent_id:str}", guards=[requires("viewer")], opt={"rate": "lookup"})
async def get_agent(call: NamedDependency[Call], agent_id: FromPath[str]) -> Success[AgentDetail]:
    """Show an agent, with its load and what it runs."""
    return success(await _detail(call, agent_id))


@get("/api/agents/{agent_id:str}/enrolment", guards=[requires("agent")], opt={"rate": "lookup"})
async def get_enrolment(call: NamedDependency[Call], agent_id: FromPath[str]) -> Success[Enrolment]:
    """Tell an agent its organisation and its tags."""
    agent = await lookup.find(call.db, call, agent_id)
    return success(Enrolment(org_id=agent.org_id, tags=agent.tags))


@patch("/api/agents/{agent_id:str}", guards=[requires("admin")], opt={"rate": "write"})
async def retag_agent(
    call: NamedDependency[Call],
    agent_id: FromPath[str],
    data: JSONBody[Retagging],
    settings: NamedDependency[FleetSettings],
) -> Success[AgentDetail]:
    """Replace an agent's tags, which may give it another policy."""
    tags = checked_tags(data.tags, settings)
    async with call.db.transaction() as tx:
        agent = await lookup.find(tx, call, agent_id)
        await agents.retag(tx, agent_id, tags)
        await policies.note_retagging(tx, agent_id)
        tx.emit(AgentRetagged(agent_id, agent.hostname, tags), about_agent(agent.org_id, agent_id))
        call.audit(tx, "update", "agents", f"{agent_id}: tags {', '.join(tags)}", agent.org_id)
    return success(await _detail(call, agent_id))


@delete(
    "/api/agents/{agent_id:str}", guards=[requires("admin")], opt={"rate": "write"}, status_code=200
)
async def remove_agent(call: NamedDependency[Call], agent_id: FromPath[str]) -> Success[Message]:
    """Remove an agent, revoke its key and tell it not to come back. Its events stay."""
    async with call.db.transaction() as tx:
        agent = await lookup.find(tx, call, agent_id)
        await enrolment.remove(tx, [agent.id], final=True)
        call.audit(tx, "delete", "agents", f"{agent.id}: {agent.hostname}", agent.org_id)
    if copies := await agents.copies_of(call.db, agent):
        named = ", ".join(copies[:10]) + (f" and {len(copies) - 10} more" if copies[10:] else "")
        notice = (
            f"The agent is removed. Agents that were copied from it, or with it, remain: {named}. "
            "If its key was stolen, remove those that you do not know."
        )
        return success(Message(notice))
    return success(Message("The agent is removed."))


@post(
    "/api/agents/{agent_id:str}/leave",
    guards=[requires("agent")],
    opt={"rate": "write"},
    status_code=200,
)
async def leave_fleet(call: NamedDependency[Call], agent_id: FromPath[str]) -> Success[Message]:
    """Remove an agent that is being uninstalled, with its own key. Its events stay."""
    async with call.db.transaction() as tx:
        agent = await lookup.find(tx, call, agent_id)
        if call.caller.credential.role == "gateway":
            raise Forbidden("Only the agent itself, or an admin, may remove it.")
        await enrolment.remove(tx, [agent.id], final=False)
        note = f"{agent.id}: {agent.hostname}, uninstalled"
        call.audit(tx, "delete", "agents", note, agent.org_id)
    return success(Message("The agent is removed."))


async def _detail(call: Call, agent_id: str) -> AgentDetail:
    agent = await agents.detail(call.db, agent_id, call.now)
    if agent is None or not call.sees(agent.org_id):
        raise lookup.unknown_agent()
    held = version_time(agent.bundle_version)
    if held and agent.org_id != cleared_org(call.caller.credential):
        # A later version than the shared one would reveal when a marked entry changed.
        agent.bundle_version = version(
            min(held, await agents.shared_bundle_at(call.db, agent.org_id))
        )
    return agent


router = Router(
    "/",
    tags=["Agents"],
    route_handlers=[
        register_agent,
        split_agent,
        heartbeat,
        list_agents,
        get_agent,
        get_enrolment,
        retag_agent,
        remove_agent,
        leave_fleet,
    ],
)

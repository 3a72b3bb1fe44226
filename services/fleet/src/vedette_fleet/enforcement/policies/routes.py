import asyncio

from litestar import Router, get, post, put
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_domain.object_limits import object_limit
from vedette_fleet.enforcement.policies import assignment, lifecycle, lint, rules, store
from vedette_fleet.enforcement.policies.conditions import condition_warnings
from vedette_fleet.fields import checked_tags
from vedette_fleet.records.agents import lookup
from vedette_fleet.settings import FleetSettings
from vedette_fleet.visibility import about_agent, acting_for
from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.errors import Forbidden, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import InOrg, PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.policies import (
    AgentPolicy,
    NewPolicy,
    OverriddenPolicy,
    Overrides,
    OverridesChanged,
    Policy,
    PublishedPolicy,
    Rollout,
    RolloutState,
)
from vedette_schema.wire import Collection, Success, Wire, narrow


class FetchQuery(Wire):
    peek: bool = False


class RolloutQuery(PagedInOrg):
    state: RolloutState | None = None


@post(
    "/api/policy",
    guards=[requires("admin")],
    opt={"rate": "write", "idempotent": True},
    status_code=200,
)
async def create_policy(
    call: NamedDependency[Call], data: JSONBody[NewPolicy], settings: NamedDependency[FleetSettings]
) -> Success[PublishedPolicy]:
    """Publish a policy as the next version. An operator's with no `org_id` is global."""
    rules.check(data.rules, settings, object_limit(call))
    rules.refuse_misplaced_trial(sent := decode_body(call.body, dict))
    data.tags = checked_tags(data.tags, settings)
    if call.scope(data.org_id):
        data.org_id = (await acting_for(call, data.org_id)).id
    policy = await call.once(
        PublishedPolicy, lambda tx: lifecycle.publish(tx, call, data, settings)
    )
    policy.warnings += await asyncio.to_thread(condition_warnings, data.rules)
    policy.warnings += lint.unknown_keys(sent, NewPolicy)
    return success(policy)


@get(
    "/api/policy",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(PagedInOrg)},
)
async def list_policies(
    call: NamedDependency[Call], params: NamedDependency[PagedInOrg]
) -> Collection[Policy]:
    """List your organisation's policies and the global ones, newest first.

    Where some are large, `limit` is lowered.
    """
    org_id = call.scope(params.org_id)
    page = await store.page(call.db, org_id, params.window)
    await lifecycle.mark_in_use(call.db, org_id, page.data)
    return page


@get(
    "/api/policy/active",
    guards=[requires("viewer", "agent")],
    opt={"rate": "lookup"},
    dependencies={"params": provide_query(InOrg)},
)
async def get_active_policy(
    call: NamedDependency[Call], params: NamedDependency[InOrg]
) -> Success[Policy]:
    """Show the policy that an agent with no tags gets."""
    if policy := await store.active(call.db, call.scope(params.org_id) or call.caller.org.id):
        return success(policy)
    raise NotFound("No policy is active.")


@get(
    "/api/policy/agent/{agent_id:str}",
    guards=[requires("viewer", "agent")],
    opt={"rate": "lookup"},
    dependencies={"params": provide_query(FetchQuery)},
)
async def get_agent_policy(
    call: NamedDependency[Call], agent_id: FromPath[str], params: NamedDependency[FetchQuery]
) -> Success[AgentPolicy]:
    """Fetch an agent's rules, and clear `pendingPolicies` unless a viewer asks or with `peek`."""
    await lookup.find(call.db, call, agent_id)
    if params.peek or call.method == "HEAD" or not call.caller.may("agent"):
        stored = await store.peek(call.db, agent_id)
    else:
        stored = await store.fetch(call.db, agent_id, call.now)
    return success(await assignment.for_agent(call.db, agent_id, stored))


@put(
    "/api/policy/agent/{agent_id:str}/overrides", guards=[requires("admin")], opt={"rate": "write"}
)
async def set_overrides(
    call: NamedDependency[Call],
    agent_id: FromPath[str],
    data: JSONBody[Overrides],
    settings: NamedDependency[FleetSettings],
) -> Success[OverriddenPolicy]:
    """Set one agent's own rules. Each replaces the policy's of the same type and trigger."""
    rules.check(data.rules, settings, object_limit(call))
    rules.refuse_misplaced_trial(sent := decode_body(call.body, dict))
    async with call.db.transaction() as tx:
        agent = await lookup.find(tx, call, agent_id)
        await store.set_overrides(tx, agent_id, data.rules)
        tx.emit(OverridesChanged(agent_id, len(data.rules)), about_agent(agent.org_id, agent_id))
        call.audit(tx, "update", "overrides", f"{agent_id}: {len(data.rules)} rules", agent.org_id)
        policy = await assignment.for_agent(tx, agent_id, await store.peek(tx, agent_id))
        abilities = await store.abilities_of(tx, agent_id)
        warnings = await lint.rule_warnings(tx, agent.org_id, data.rules, abilities)
    warnings += await asyncio.to_thread(condition_warnings, data.rules)
    warnings += lint.unknown_keys(sent, Overrides)
    return success(narrow(policy, OverriddenPolicy, warnings=warnings))


@get("/api/policy/{id:str}", guards=[requires("viewer")], opt={"rate": "lookup"})
async def get_policy(call: NamedDependency[Call], id: FromPath[str]) -> Success[Policy]:
    """Show a policy."""
    return success(await _shown(call, id))


@get(
    "/api/policy/{id:str}/rollout",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(RolloutQuery)},
)
async def get_rollout(
    call: NamedDependency[Call], id: FromPath[str], params: NamedDependency[RolloutQuery]
) -> Success[Rollout]:
    """Count and list the agents that a policy applies to, by how far they are with it."""
    org_id, policy = call.scope(params.org_id), await _find(call, id)
    counts = await store.rollout_counts(call.db, policy, org_id)
    agents = await store.rollout_agents(call.db, policy, org_id, params.state, params.window)
    return success(
        Rollout(
            policy_id=policy.id,
            version=policy.version,
            targeted=sum(counts.values()),
            fetched=sum(counts.values()) - counts.get("pending", 0),
            confirmed=counts.get("confirmed", 0),
            failed=counts.get("failed", 0),
            agents=agents.data,
            pagination=agents.pagination,
            fallbacks=await store.fallbacks(call.db, policy, org_id),
        )
    )


@post(
    "/api/policy/{id:str}/restore",
    guards=[requires("admin")],
    opt={"rate": "write", "idempotent": True},
)
async def restore_policy(
    call: NamedDependency[Call], id: FromPath[str], settings: NamedDependency[FleetSettings]
) -> Success[PublishedPolicy]:
    """Publish an old policy again, for the same agents, as the next version."""
    old = await _find_own(call, id, "restore")
    form, note = narrow(old, NewPolicy), f", restored from {old.version}"
    policy = await call.once(
        PublishedPolicy, lambda tx: lifecycle.publish(tx, call, form, settings, note)
    )
    policy.warnings += await asyncio.to_thread(condition_warnings, form.rules)
    return success(policy)


@post(
    "/api/policy/{id:str}/withdraw",
    guards=[requires("admin")],
    opt={"rate": "write"},
    status_code=200,
)
async def withdraw_policy(call: NamedDependency[Call], id: FromPath[str]) -> Success[Policy]:
    """Take a policy out of use. Its agents fall back to the next that matches them, if any."""
    policy = await _find_own(call, id, "withdraw")
    async with call.db.transaction() as tx:
        await lifecycle.withdraw(tx, call, policy)
    return success(await _shown(call, id))


async def _find(call: Call, policy_id: str) -> Policy:
    if policy := await store.get(call.db, policy_id, call.scope()):
        return policy
    raise NotFound("No such policy.")


async def _find_own(call: Call, policy_id: str, action: str) -> Policy:
    policy = await _find(call, policy_id)
    if policy.org_id is None and not call.caller.is_operator:
        raise Forbidden(f"Only an operator may {action} a global policy.")
    return policy


async def _shown(call: Call, id: str) -> Policy:
    policy = await _find(call, id)
    await lifecycle.mark_in_use(call.db, policy.org_id or call.scope(), [policy])
    return policy


router = Router(
    "/",
    tags=["Policies"],
    route_handlers=[
        create_policy,
        list_policies,
        get_active_policy,
        get_agent_policy,
        set_overrides,
        get_policy,
        get_rollout,
        restore_policy,
        withdraw_policy,
    ],
)

from vedette_domain.object_limits import object_limit
from vedette_fleet.enforcement.policies import assignment, lifecycle, lint, rules, store
from vedette_fleet.fields import checked_tags
from vedette_fleet.records.agents import lookup
from vedette_fleet.settings import FleetSettings
from vedette_fleet.visibility import about_agent
from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.errors import Forbidden, NotFound
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import InOrg, PagedInOrg
from vedette_runtime.web.routing import Routes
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
from vedette_schema.wire import Collection, Wire, narrow

routes = Routes("Policies")


class FetchQuery(Wire):
    peek: bool = False


class RolloutQuery(PagedInOrg):
    state: RolloutState | None = None


@routes.post("/api/policy", allow="admin", rate="write", idempotent=True)
async def create_policy(call: Call, body: NewPolicy, settings: FleetSettings) -> PublishedPolicy:
    """Publish a policy as the next version. An operator's with no `org_id` is global."""
    rules.check(body.rules, settings, object_limit(call))
    body.tags = checked_tags(body.tags, settings)
    if call.scope(body.org_id):
        body.org_id = (await call.acting_for(body.org_id)).id
    policy = await call.once(
        PublishedPolicy, lambda tx: lifecycle.publish(tx, call, body, settings)
    )
    policy.warnings += lint.unknown_keys(decode_body(call.body, dict), NewPolicy)
    return policy


@routes.get("/api/policy", allow="viewer", rate="list")
async def list_policies(call: Call, query: PagedInOrg) -> Collection[Policy]:
    """List your organisation's policies and the global ones, newest first.

    Where some are large, `limit` is lowered.
    """
    org_id = call.scope(query.org_id)
    page = await store.page(call.db, org_id, query.window)
    await lifecycle.mark_in_use(call.db, org_id, page.data)
    return page


@routes.get("/api/policy/active", allow=("viewer", "agent"), rate="lookup")
async def get_active_policy(call: Call, query: InOrg) -> Policy:
    """Show the policy that an agent with no tags gets."""
    if policy := await store.active(call.db, call.scope(query.org_id) or call.caller.org.id):
        return policy
    raise NotFound("No policy is active.")


@routes.get("/api/policy/agent/{agent_id}", allow=("viewer", "agent"), rate="lookup")
async def get_agent_policy(call: Call, agent_id: str, query: FetchQuery) -> AgentPolicy:
    """Fetch an agent's rules, and clear `pendingPolicies` unless a viewer asks or with `peek`."""
    await lookup.find(call.db, call, agent_id)
    if query.peek or call.method == "HEAD" or not call.caller.may("agent"):
        stored = await store.peek(call.db, agent_id)
    else:
        stored = await store.fetch(call.db, agent_id, call.now)
    return await assignment.for_agent(call.db, agent_id, stored)


@routes.put("/api/policy/agent/{agent_id}/overrides", allow="admin", rate="write")
async def set_overrides(
    call: Call, agent_id: str, body: Overrides, settings: FleetSettings
) -> OverriddenPolicy:
    """Set one agent's own rules. Each replaces the policy's of the same type and trigger."""
    rules.check(body.rules, settings, object_limit(call))
    async with call.db.transaction() as tx:
        agent = await lookup.find(tx, call, agent_id)
        await store.set_overrides(tx, agent_id, body.rules)
        tx.emit(OverridesChanged(agent_id, len(body.rules)), about_agent(agent.org_id, agent_id))
        call.audit(tx, "update", "overrides", f"{agent_id}: {len(body.rules)} rules", agent.org_id)
        policy = await assignment.for_agent(tx, agent_id, await store.peek(tx, agent_id))
        warnings = await lint.rule_warnings(tx, agent.org_id, body.rules)
    warnings += lint.unknown_keys(decode_body(call.body, dict), Overrides)
    return narrow(policy, OverriddenPolicy, warnings=warnings)


@routes.get("/api/policy/{id}", allow="viewer", rate="lookup")
async def get_policy(call: Call, id: str) -> Policy:
    """Show a policy."""
    policy = await _find(call, id)
    await lifecycle.mark_in_use(call.db, policy.org_id or call.scope(), [policy])
    return policy


@routes.get("/api/policy/{id}/rollout", allow="viewer", rate="list")
async def get_rollout(call: Call, id: str, query: RolloutQuery) -> Rollout:
    """Count and list the agents that a policy applies to, by how far they are with it."""
    org_id, policy = call.scope(query.org_id), await _find(call, id)
    counts = await store.rollout_counts(call.db, policy, org_id)
    agents = await store.rollout_agents(call.db, policy, org_id, query.state, query.window)
    return Rollout(
        policy_id=policy.id,
        version=policy.version,
        targeted=sum(counts.values()),
        fetched=sum(counts.values()) - counts.get("pending", 0),
        confirmed=counts.get("confirmed", 0),
        failed=counts.get("failed", 0),
        agents=agents.data,
        pagination=agents.pagination,
    )


@routes.post("/api/policy/{id}/restore", allow="admin", rate="write", status=201, idempotent=True)
async def restore_policy(call: Call, id: str, settings: FleetSettings) -> PublishedPolicy:
    """Publish an old policy again, for the same agents, as the next version."""
    old = await _find_own(call, id, "restore")
    form, note = narrow(old, NewPolicy), f", restored from {old.version}"
    return await call.once(
        PublishedPolicy, lambda tx: lifecycle.publish(tx, call, form, settings, note)
    )


@routes.post("/api/policy/{id}/withdraw", allow="admin", rate="write")
async def withdraw_policy(call: Call, id: str) -> Policy:
    """Take a policy out of use. Its agents fall back to the next that matches them, if any."""
    policy = await _find_own(call, id, "withdraw")
    async with call.db.transaction() as tx:
        await lifecycle.withdraw(tx, call, policy)
    return await get_policy(call, id)


async def _find(call: Call, policy_id: str) -> Policy:
    if policy := await store.get(call.db, policy_id, call.scope()):
        return policy
    raise NotFound("No such policy.")


async def _find_own(call: Call, policy_id: str, action: str) -> Policy:
    policy = await _find(call, policy_id)
    if policy.org_id is None and not call.caller.is_operator:
        raise Forbidden(f"Only an operator may {action} a global policy.")
    return policy

"""Publishing and withdrawing policies, and giving an agent the one that applies to it."""

from typing import NamedTuple

from msgspec.structs import asdict

from vedette_fleet.agents.enrolment import unknown_agent
from vedette_fleet.alerts.advice import alert_warnings
from vedette_fleet.policies import rules, store
from vedette_fleet.policies.advice import rule_warnings
from vedette_fleet.settings import FleetSettings
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import LimitReached
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.events import Audience
from vedette_schema.policies import (
    AgentPolicy,
    NewPolicy,
    Policy,
    PolicyCreated,
    PolicyWithdrawn,
    PublishedPolicy,
    Rule,
)
from vedette_schema.wire import decode, narrow


class InForce(NamedTuple):
    version: str | None
    rules: list[Rule]


async def publish(
    tx: Transaction, call: Call, form: NewPolicy, settings: FleetSettings, note: str = ""
) -> PublishedPolicy:
    version = f"v{await store.next_version(tx)}"
    policy = Policy(**asdict(form), id=new_id("policy"), version=version, created_at=tx.now)
    await store.insert(tx, policy, call.caller.credential.name)
    full = LimitReached(settings.max_policies, "policies", "Ask the operator to raise it.")
    tx.cap("policies", policy.org_id or store.GLOBAL, settings.max_policies, full)
    audience = Audience(policy.org_id, agents=True, tags=tuple(policy.tags))
    tx.emit(PolicyCreated(policy.id, version, len(policy.rules)), audience)
    call.audit(tx, "create", "policy", f"{version}: {policy.name}{note}", policy.org_id)
    reach = await store.reach(tx, policy)
    policy.in_use = reach.taking_effect > 0 or not policy.tags
    warnings = _warnings(policy, reach) + await rule_warnings(tx, policy.org_id, policy.rules)
    warnings += await alert_warnings(tx, policy)
    return narrow(policy, PublishedPolicy, broadcasted_to=reach.online, warnings=warnings)


async def withdraw(tx: Transaction, call: Call, policy: Policy) -> None:
    if await store.withdraw(tx, policy):
        audience = Audience(policy.org_id, agents=True, tags=tuple(policy.tags))
        tx.emit(PolicyWithdrawn(policy.id, policy.version), audience)
        call.audit(tx, "update", "policy", f"{policy.version}: withdrawn", policy.org_id)


async def mark_in_use(db: Queries, org_id: str | None, policies: list[Policy]) -> None:
    in_use = await store.versions_in_use(db, org_id)
    for policy in policies:
        policy.in_use = store.number(policy) in in_use


def _warnings(policy: Policy, reach: store.Reach) -> list[str]:
    if hidden := reach.matching - reach.taking_effect:
        return [
            f"{hidden} of {reach.matching} agents will not get this global policy, because their "
            "organisation has its own. Name its org_id to replace that one."
        ]
    if policy.tags and not reach.matching:
        return ["No agent has all of these tags. The policy applies to one as soon as it does."]
    return []


async def for_agent(db: Queries, agent_id: str, assignment: store.Assignment | None) -> AgentPolicy:
    if assignment is None:
        raise unknown_agent()
    policy = await store.by_version(db, assignment.version) if assignment.version else None
    overrides = decode(assignment.overrides, list[Rule]) if assignment.overrides else []
    return AgentPolicy(
        agent_id=agent_id,
        policy_id=policy.id if policy else None,
        policy_version=policy.version if policy else None,
        rules=rules.merged(policy.rules if policy else [], overrides),
        overrides=overrides,
        applied_at=assignment.applied_at,
    )


async def in_force(db: Queries, agent_id: str) -> InForce:
    """The rules in force for an agent, whether or not it has fetched them."""
    if (stored := await store.applying(db, agent_id)) is None:
        raise unknown_agent()
    own = decode(stored.overrides or b"[]", list[Rule])
    merged = rules.merged(decode(stored.rules or b"[]", list[Rule]), own)
    return InForce(stored.version, [rule for rule in merged if rule.enabled])

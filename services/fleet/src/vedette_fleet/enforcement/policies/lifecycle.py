"""Publishing and withdrawing policies."""

from msgspec.structs import asdict

from vedette_fleet.enforcement.policies import store
from vedette_fleet.enforcement.policies.lint import alert_warnings, rule_warnings
from vedette_fleet.settings import FleetSettings
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import LimitReached
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.events import Audience
from vedette_schema.policies import (
    NewPolicy,
    Policy,
    PolicyCreated,
    PolicyWithdrawn,
    PublishedPolicy,
)
from vedette_schema.wire import narrow

_ONLY_TRIALS = (
    "It only simulates, and an agent follows one policy, so no rule of its agents blocks now. "
    "Put the trial beside the real rules."
)


async def publish(
    tx: Transaction, call: Call, form: NewPolicy, settings: FleetSettings, note: str = ""
) -> PublishedPolicy:
    version = f"v{await store.next_version(tx)}"
    policy = Policy(**asdict(form), id=new_id("policy"), version=version, created_at=tx.now)
    had_one = bool(policy.org_id and await store.active(tx, policy.org_id))
    await store.insert(tx, policy, call.caller.credential.name)
    full = LimitReached(settings.max_policies, "policies", "Ask the operator to raise it.")
    tx.cap("policies", policy.org_id or store.GLOBAL, settings.max_policies, full)
    audience = Audience(policy.org_id, agents=True, tags=tuple(policy.tags))
    tx.emit(PolicyCreated(policy.id, version, len(policy.rules)), audience)
    call.audit(tx, "create", "policy", f"{version}: {policy.name}{note}", policy.org_id)
    reach = await store.reach(tx, policy)
    policy.in_use = reach.taking_effect > 0 or not policy.tags
    warnings = reach_warnings(policy, reach) + await content_warnings(tx, policy, had_one)
    return narrow(policy, PublishedPolicy, broadcasted_to=reach.online, warnings=warnings)


async def content_warnings(tx: Transaction, policy: Policy, had_one: bool) -> list[str]:
    """What is amiss in the rules. `had_one` is whether the organisation had a policy before."""
    agents, warnings = await store.abilities_under(tx, policy), []
    blocking = [each for each in policy.rules if each.enabled and each.type == "block_ip"]
    if had_one and blocking and all(each.simulates for each in blocking):
        warnings.append(_ONLY_TRIALS)
    warnings += await rule_warnings(tx, policy.org_id, policy.rules, agents)
    return warnings + await alert_warnings(tx, policy)


async def withdraw(tx: Transaction, call: Call, policy: Policy) -> None:
    if await store.withdraw(tx, policy):
        audience = Audience(policy.org_id, agents=True, tags=tuple(policy.tags))
        tx.emit(PolicyWithdrawn(policy.id, policy.version), audience)
        call.audit(tx, "update", "policy", f"{policy.version}: withdrawn", policy.org_id)


async def mark_in_use(db: Queries, org_id: str | None, policies: list[Policy]) -> None:
    in_use = await store.versions_in_use(db, org_id)
    for policy in policies:
        policy.in_use = store.number(policy) in in_use


def reach_warnings(policy: Policy, reach: store.Reach) -> list[str]:
    if hidden := reach.matching - reach.taking_effect:
        return [
            f"{hidden} of {reach.matching} agents will not get this global policy, because their "
            "organisation has its own. Name its org_id to replace that one."
        ]
    if policy.tags and not reach.matching:
        return ["No agent has all of these tags. The policy applies to one as soon as it does."]
    return []

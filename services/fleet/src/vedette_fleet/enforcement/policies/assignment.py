"""Which rules an agent gets: those of the policy that matches it, merged with its overrides."""

from typing import NamedTuple

from msgspec.structs import replace

from vedette_fleet.enforcement.policies import rules, store
from vedette_fleet.records.agents.lookup import unknown_agent
from vedette_runtime.db.queries import Queries
from vedette_schema.policies import (
    AgentPolicy,
    Rule,
)
from vedette_schema.wire import decode


class EffectivePolicy(NamedTuple):
    version: str | None
    rules: list[Rule]


async def for_agent(db: Queries, agent_id: str, assignment: store.Assignment | None) -> AgentPolicy:
    if assignment is None:
        raise unknown_agent()
    policy = await store.by_version(db, assignment.version) if assignment.version else None
    overrides = decode(assignment.overrides, list[Rule]) if assignment.overrides else []
    return AgentPolicy(
        agent_id=agent_id,
        policy_id=policy.id if policy else None,
        policy_version=policy.version if policy else None,
        rules=[_for_host(each) for each in rules.merged(policy.rules if policy else [], overrides)],
        overrides=overrides,
        applied_at=assignment.applied_at,
    )


def _for_host(rule: Rule) -> Rule:
    """Fleet simulates for the host, since an agent that does not know `simulate` would enforce."""
    return replace(rule, enabled=False) if rule.simulates else rule


async def in_force(db: Queries, agent_id: str) -> EffectivePolicy:
    """The rules in force for an agent, whether or not it has fetched them."""
    if (stored := await store.applying(db, agent_id)) is None:
        raise unknown_agent()
    own = decode(stored.overrides or b"[]", list[Rule])
    merged = rules.merged(decode(stored.rules or b"[]", list[Rule]), own)
    return EffectivePolicy(stored.version, [rule for rule in merged if rule.enabled])

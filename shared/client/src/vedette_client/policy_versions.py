"""Which of an organisation's policies apply, and whether a new one would change anything."""

from collections.abc import Collection, Iterable

import msgspec

from vedette_schema.policies import CONFIGS, NewPolicy, Policy, Rule


def in_force(history: Iterable[Policy], org_id: str | None) -> list[Policy]:
    """An owner's policies that an agent with the right tags would get, newest first.

    An agent gets the newest that matches it, so a policy hides the older ones that have all of
    its tags. `history` is newest first, and an `org_id` of None means the global policies.
    """
    found: list[Policy] = []
    for policy in history:
        if policy.org_id == org_id and not policy.withdrawn_at:
            if not for_tags(found, policy.tags):
                found.append(policy)
            if not policy.tags:
                break
    return found


def for_tags(policies: Iterable[Policy], tags: Collection[str]) -> Policy | None:
    """The first policy that matches an agent with these tags."""
    return next((each for each in policies if set(each.tags) <= set(tags)), None)


def is_same(new: NewPolicy, old: Policy) -> bool:
    return _meaning(new) == _meaning(old)


def _meaning(policy: NewPolicy | Policy) -> tuple[object, ...]:
    rules = [(rule.type, rule.enabled, rule.simulates, _settings(rule)) for rule in policy.rules]
    return policy.name, policy.description or "", set(policy.tags), rules


def _settings(rule: Rule) -> object:
    """A setting that is left out means the same as one that states its default."""
    given = {name: value for name, value in rule.config.items() if value is not None}
    return msgspec.to_builtins(CONFIGS[rule.type]()) | given

"""The policy to begin with."""

from vedette_schema.policies import NewPolicy
from vedette_schema.starter_rules import RULES


def starter_policy(org_id: str | None = None) -> NewPolicy:
    description = "Blocks password guessing and web attacks, on the attacked host and on all."
    return NewPolicy("Starter", list(RULES), description, org_id)

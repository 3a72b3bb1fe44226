"""The policy to begin with."""

from vedette_schema.policies import NewPolicy
from vedette_schema.starter_rules import RULES


def starter_policy(org_id: str | None = None) -> NewPolicy:
    return NewPolicy("Starter", list(RULES), org_id=org_id)

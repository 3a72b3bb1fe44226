"""Who sees which event."""

import msgspec

from vedette_runtime.access.directory import Caller
from vedette_schema.events import Audience


def about_agent(org_id: str, agent_id: str) -> Audience:
    return Audience(org_id, agents=True, agent_id=agent_id)


class Viewpoint(msgspec.Struct):
    """What a caller may see. No organisation means all of them."""

    org_id: str | None
    person: bool
    agent_id: str | None
    tags: frozenset[str]

    @classmethod
    def of(cls, caller: Caller, org_id: str | None, tags: list[str]) -> "Viewpoint":
        key = caller.credential
        agent_id = key.id if key.role == "agent" else None
        return cls(org_id, caller.may("viewer"), agent_id, frozenset(tags))

    def sees(self, audience: Audience) -> bool:
        if self.org_id and audience.org_id not in (None, self.org_id):
            return False
        if self.agent_id is None:  # a gateway sees what any of its agents would
            return self.person or audience.agents
        return (
            audience.agents
            and audience.agent_id in (None, self.agent_id)
            and self.tags.issuperset(audience.tags)
        )

"""Who sees which event."""

from functools import lru_cache

import msgspec

from vedette_fleet.visibility import cleared_org
from vedette_runtime.access.directory import Caller
from vedette_schema.events import Audience
from vedette_schema.exposures import ExposureFound, MarkedExposureFound
from vedette_schema.fleet import BundleUpdated, MarkedBundleUpdated

# The log's events about marked entries, and their names on the stream. No channel can subscribe
# to them, since it posts to another party and an operator can add one to any organisation.
MARKED_EVENTS = {
    MarkedExposureFound.NAME: ExposureFound.NAME,
    MarkedBundleUpdated.NAME: BundleUpdated.NAME,
}


@lru_cache(maxsize=256)
def shared_set(*names: str) -> frozenset[str]:
    """Thousands of streams have the same tags and types, and even an empty set takes 216 bytes."""
    return frozenset(names)


class Viewpoint(msgspec.Struct):
    """What a caller may see. No organisation means all of them."""

    org_id: str | None
    person: bool
    agent_id: str | None
    tags: frozenset[str]
    marked_org: str | None

    @classmethod
    def of(cls, caller: Caller, org_id: str | None, tags: list[str]) -> "Viewpoint":
        key = caller.credential
        agent_id = key.id if key.role == "agent" else None
        return cls(org_id, caller.may("viewer"), agent_id, shared_set(*tags), cleared_org(key))

    def sees(self, name: str, audience: Audience) -> bool:
        if name in MARKED_EVENTS and audience.org_id != self.marked_org:
            return False
        if self.org_id and audience.org_id not in (None, self.org_id):
            return False
        if self.agent_id is None:  # a gateway sees what any of its agents would
            return self.person or audience.agents
        return (
            audience.agents
            and audience.agent_id in (None, self.agent_id)
            and self.tags.issuperset(audience.tags)
        )

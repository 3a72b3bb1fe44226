"""Adds an organisation's marked entries to an update of the shared lists."""

from vedette_domain.agent_updates import Additions
from vedette_domain.long_text import split
from vedette_fleet.records.marked import store as marked
from vedette_runtime.db.queries import Queries
from vedette_schema.feeds import Blocklists
from vedette_schema.ranges import RangeSet
from vedette_schema.wire import Timestamp


class MarkedLists:
    def __init__(self, groups: list[marked.Group], holes: list[str]) -> None:
        self._groups = groups
        self._holes = RangeSet.of(holes) if holes else None

    @classmethod
    async def read(cls, db: Queries, org_id: str, since: Timestamp | None) -> "MarkedLists":
        return cls(await marked.groups(db, org_id, since), await marked.holes(db, org_id))

    def add_to(self, additions: Additions, removals: Blocklists) -> set[str]:
        """Add the marked entries to an update, and return every value that they list.

        Those values are taken out of the update's removals, even if the shared lists have dropped
        them.
        """
        listed: set[str] = set()
        for kind, added, removed in (
            ("ip", additions.ip, removals.ip_blocklist),
            ("domain", additions.domain, removals.domain_blocklist),
            ("hash", additions.hash, removals.hash_blocklist),
        ):
            if not (values := {e.state: self._values(e) for e in self._groups if e.type == kind}):
                continue
            listed.update(values.get("stayed", ()), values.get("came", ()))
            if came := dict.fromkeys(values.get("came", ())):
                added.drop(came.__contains__)
                added.extend(came)
            left = dict.fromkeys([*removed, *values.get("left", ())])
            removed[:] = [each for each in left if each not in listed]
        return listed

    def _values(self, group: marked.Group) -> list[str]:
        values = split(group.lines)
        if self._holes is None or group.type != "ip":
            return values
        return [piece for entry in values for piece in self._holes.cut(entry)]

"""Who sees which markings.

The shared tables hold only clear evidence, so a reader with no clearance queries them directly. Any
other reader queries through a `View`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from psycopg import AsyncCursor
from psycopg.rows import AsyncRowFactory

from vedette_intel.indicators.marked import merged_tables, store
from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Queries, Row
from vedette_runtime.web.call import Call
from vedette_schema.markings import FEED_CEILING, RED, rank

FEEDS = rank(FEED_CEILING)


@dataclass(frozen=True)
class View(Queries):
    """The database with one organisation's marked evidence merged in, up to a TLP rank."""

    db: Database
    org_id: str
    ceiling: int
    own_only: bool = False

    @property
    def overlay(self) -> "View":
        """The same view with only the organisation's marked records, and no shared ones."""
        return replace(self, own_only=True)

    async def run(
        self, sql: str, params: Mapping[str, Any], rows: AsyncRowFactory[Row]
    ) -> AsyncCursor[Row]:
        return await self.db.run(*self.rewrite(sql, params), rows)

    def rewrite(self, sql: str, params: Mapping[str, Any]) -> tuple[str, Mapping[str, Any]]:
        """The query and its parameters, changed to read the merged tables."""
        params = {**params, "own_org": self.org_id, "own_ceiling": self.ceiling}
        clause = merged_tables.OWN_ONLY if self.own_only else merged_tables.merged_for(sql)
        if clause and sql.startswith("WITH "):
            return f"{clause}, {sql.removeprefix('WITH ')}", params
        return f"{clause} {sql}", params


Reader = Database | View


def ceiling_of(call: Call) -> int:
    """The strictest TLP rank that the caller may see.

    Keys below `viewer` are often handed to third parties, so they see no marked evidence unless
    their `maxTlp` allows it.
    """
    if (who := call.who) is None:
        return 0
    if who.credential.max_tlp:
        return rank(who.credential.max_tlp)
    return RED if who.may("analyst") else FEEDS if who.may("viewer") else 0


def reader(call: Call, most: int = RED) -> Reader:
    """The database as the caller may see it, with no marking stricter than `most`."""
    has_marked = call.who and store.revision(call.who.org.id) in call.db.revisions
    if has_marked and (ceiling := min(ceiling_of(call), most)):
        return View(call.db, call.caller.org.id, ceiling)
    return call.db


class Clearance(NamedTuple):
    """A reader's organisation, and the strictest of its markings that the reader sees."""

    insider: str
    ceiling: int

    @classmethod
    def of(cls, call: Call) -> "Clearance":
        return cls(call.who.org.id if call.who else "", ceiling_of(call))

    def sees(self, org_id: str, tlp: int) -> bool:
        """Not even an operator sees what another organisation has marked."""
        return not tlp or (org_id == self.insider and tlp <= self.ceiling)

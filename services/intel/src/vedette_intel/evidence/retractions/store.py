"""SQL for deleting evidence."""

from typing import NamedTuple

import msgspec

from vedette_intel.indicators.records.store import SightingRow
from vedette_intel.indicators.store import EVIDENCE
from vedette_intel.model.claim import Claim
from vedette_intel.model.record import Evidence
from vedette_runtime.db.queries import Queries, Where, columns
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp


class Target(msgspec.Struct):
    """The evidence to take back. None matches anything."""

    indicator_id: str | None
    reporter: str | None
    org_id: str | None
    agents_only: bool = False
    source: str | None = None
    insider: str | None = None  # the one organisation whose marked evidence it reaches
    purge: bool = False

    def where(self) -> Where:
        where = Where("starts_with(reporter, 'agent_')") if self.agents_only else Where()
        return where.equal(
            indicator_id=self.indicator_id,
            reporter=self.reporter,
            org_id=self.org_id,
            source=self.source,
        )

    @property
    def claims_left(self) -> str:
        """A condition on `claims`. Only a purge has more to do with one that is retracted."""
        return "true" if self.purge else "NOT retracted"

    def matches(self, claim: Claim) -> bool:
        return (
            self.reporter in (None, claim.reporter)
            and self.org_id in (None, claim.org_id)
            and self.source in (None, claim.source)
            and (not claim.tlp or self.insider in (None, claim.org_id))
            and (self.purge or not claim.retracted)
        )


async def indicators_after(db: Queries, target: Target, after: str, limit: int) -> list[str]:
    where = target.where().given("indicator_id > %(after)s", after=after)
    tables = {"evidence": "true", "claims": target.claims_left}
    tables |= {"sightings": "true"} if target.purge else {}
    pages = (
        f"""(SELECT DISTINCT indicator_id FROM {table} WHERE {where} AND {live}
             ORDER BY 1 LIMIT {limit})"""
        for table, live in tables.items()
    )
    return await db.values(f"{' UNION '.join(pages)} ORDER BY 1 LIMIT {limit}", **where.params)


class ClaimKey(NamedTuple):
    indicator_id: str
    tlp: int
    object: str


async def marked_or_versioned(db: Queries, target: Target, ids: list[str]) -> list[ClaimKey]:
    where = target.where().given("indicator_id = ANY(%(ids)s)", ids=ids)
    sql = f"""SELECT indicator_id, tlp, object FROM claims
              WHERE {where} AND {target.claims_left} AND (tlp > 0 OR object <> '')"""
    return await db.all(ClaimKey, sql, **where.params)


async def matches_shared(db: Queries, target: Target) -> bool:
    where = target.where()
    tables = ["evidence", "visible_claims"]
    if target.purge:
        tables += ["sightings", "(SELECT * FROM false_positives WHERE tlp = 0) clear"]
    found = (f"EXISTS (SELECT FROM {table} WHERE {where})" for table in tables)
    return bool(await db.value(f"SELECT {' OR '.join(found)}", **where.params))


async def matches_subscribed(db: Queries, target: Target) -> bool:
    where = target.where().given("(tlp = 0 OR org_id = %(insider)s)", insider=target.insider)
    sql = f"""SELECT EXISTS (SELECT FROM claims WHERE {where} AND starts_with(origin, 'sub_')
                  AND NOT (noted OR retracted OR superseded))"""
    return bool(await db.value(sql, **where.params))


async def delete(tx: Transaction, target: Target, ids: list[str]) -> list[Evidence]:
    where = target.where().given("indicator_id = ANY(%(ids)s)", ids=ids)
    sql = f"DELETE FROM evidence WHERE {where} RETURNING {EVIDENCE}"
    return await tx.all(Evidence, sql, **where.params)


async def delete_sightings(tx: Transaction, target: Target, ids: list[str]) -> list[SightingRow]:
    """Delete the target's sightings. Return the clear ones, which the statistics counted."""
    where = target.where().given("indicator_id = ANY(%(ids)s)", ids=ids)
    own = target.where().given("indicator_id = ANY(%(ids)s)", ids=ids)
    own.given("org_id = %(insider)s", insider=target.insider)
    await tx.execute(f"DELETE FROM marked_sightings WHERE {own}", **own.params)
    sql = f"DELETE FROM sightings WHERE {where} RETURNING {columns(SightingRow)}"
    return await tx.all(SightingRow, sql, **where.params)


async def delete_false_positives(tx: Transaction, target: Target) -> None:
    where = target.where().given("tlp = 0 OR org_id = %(insider)s", insider=target.insider)
    await tx.execute(f"DELETE FROM false_positives WHERE {where}", **where.params)


async def sources_left(tx: Transaction, ids: list[str]) -> set[str]:
    """The sources that still have a sighting or evidence, each as "<indicator id> <source>"."""
    tables = (
        f"SELECT indicator_id || ' ' || source FROM {table} WHERE indicator_id = ANY(%(ids)s)"
        for table in ("sightings", "evidence")
    )
    return set(await tx.values(" UNION ".join(tables), ids=ids))


class SightingSummary(msgspec.Struct):
    """An indicator's sightings, summed up. `described` counts those stored with techniques."""

    indicator_id: str
    described: int
    first: Timestamp
    last: Timestamp
    techniques: list[str | None]


async def sightings_left(tx: Transaction, ids: list[str]) -> list[SightingSummary]:
    return await tx.all(
        SightingSummary,
        """SELECT indicator_id, count(DISTINCT id) FILTER (WHERE techniques IS NOT NULL) described,
               min(at) AS first, max(at) AS last, array_agg(DISTINCT technique) AS techniques
           FROM sightings LEFT JOIN unnest(techniques) technique ON true
           WHERE indicator_id = ANY(%(ids)s) GROUP BY 1""",
        ids=ids,
    )


def delete_relations(tx: Transaction, ids: list[str]) -> None:
    """Delete the relations from and to these indicators.

    A host's relations to its URLs stay, since a host has those without being reported itself.
    """
    tx.defer(
        """WITH gone AS (
               DELETE FROM relations WHERE indicator_id = ANY(%(ids)s) AND relation <> 'hosts'
               RETURNING indicator_id, other_id)
           DELETE FROM relations USING gone
           WHERE (relations.indicator_id, relations.other_id) = (gone.other_id, gone.indicator_id)
               AND relations.indicator_id <> ALL(%(ids)s)""",
        ids=ids,
    )

"""SQL for writing indicators, evidence and sightings. Each statement takes a whole batch."""

from collections.abc import Sequence
from operator import attrgetter

import msgspec

from vedette_domain.bulk import batch, rows_of
from vedette_intel.indicators.store import EVIDENCE, RECORD
from vedette_intel.model.record import Evidence, Record
from vedette_runtime.db.queries import columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.intel import Relation
from vedette_schema.wire import Object, Timestamp

_MUTABLE = [name for name in Record.__struct_fields__ if name not in ("id", "type", "value", "net")]
_ADD_EVIDENCE = f"INSERT INTO evidence ({EVIDENCE}) SELECT {EVIDENCE} FROM {rows_of('evidence')}"


class Link(msgspec.Struct, gc=False):
    indicator_id: str
    relation: Relation
    other_id: str
    type: str
    value: str


class SightingRow(msgspec.Struct, gc=False):
    id: str
    indicator_id: str
    at: Timestamp
    source: str
    org_id: str
    reporter: str
    context: Object | None
    # The facets under which the statistics counted it, kept so that a purge can subtract it.
    category: str | None = None
    country: str | None = None
    techniques: Sequence[str] | None = None


async def insert_or_lock(tx: Transaction, new: list[Record]) -> set[str]:
    """Insert those that are not stored, lock the others, and return the ids of the inserted.

    Doing both in one pass, in the order of the ids, is what keeps writers from deadlocking.
    """
    return set(
        await tx.values(
            f"""INSERT INTO indicators ({RECORD})
                SELECT {RECORD} FROM {rows_of("indicators")}
                ON CONFLICT (id) DO UPDATE SET sightings = 0 WHERE false
                RETURNING id""",
            **batch(sorted(new, key=attrgetter("id"))),
        )
    )


async def lock(tx: Transaction, ids: list[str]) -> list[Record]:
    sql = f"SELECT {RECORD} FROM indicators WHERE id = ANY(%(ids)s) ORDER BY id FOR NO KEY UPDATE"
    return await tx.all(Record, sql, ids=ids)


async def lock_due(tx: Transaction, limit: int) -> list[Record]:
    return await tx.all(
        Record,
        f"""SELECT {RECORD} FROM indicators WHERE review_at <= %(now)s
            ORDER BY review_at LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED""",
        now=tx.now,
        limit=limit,
    )


async def evidence_of(tx: Transaction, pairs: set[tuple[str, str]]) -> list[Evidence]:
    """The evidence for these pairs of indicator and reporter."""
    return await tx.all(
        Evidence,
        f"""SELECT {EVIDENCE} FROM json_array_elements(%(pairs)s) pair, LATERAL (
                SELECT * FROM evidence WHERE indicator_id = pair->>0 AND reporter = pair->>1
                LIMIT 1) evidence""",
        pairs=records(pairs),
    )


async def evidence_on(tx: Transaction, ids: list[str]) -> list[Evidence]:
    sql = f"SELECT {EVIDENCE} FROM evidence WHERE indicator_id = ANY(%(ids)s)"
    return await tx.all(Evidence, sql, ids=ids)


def update(tx: Transaction, changed: list[Record]) -> None:
    tx.defer(
        f"""UPDATE indicators SET {", ".join(f"{name} = new.{name}" for name in _MUTABLE)}
            FROM {rows_of("indicators")} new
            WHERE indicators.id = new.id AND indicators.id = ANY(%(ids)s)""",
        **batch(changed),
        ids=[record.id for record in changed],
    )


def add_evidence(tx: Transaction, evidence: list[Evidence]) -> None:
    """Insert evidence for new indicators, without the cost of checking for conflicts."""
    if evidence:
        tx.defer(_ADD_EVIDENCE, **batch(evidence))


def save_evidence(tx: Transaction, evidence: list[Evidence]) -> None:
    if evidence:
        tx.defer(
            f"""{_ADD_EVIDENCE} ON CONFLICT (indicator_id, reporter) DO UPDATE
                SET org_id = excluded.org_id, trust = excluded.trust, level = excluded.level,
                    source = excluded.source, at = excluded.at, categories = excluded.categories,
                    campaigns = excluded.campaigns, sighted = excluded.sighted""",
            **batch(evidence),
        )


def add_sightings(tx: Transaction, sightings: list[SightingRow]) -> None:
    names = columns(SightingRow)
    sql = f"INSERT INTO sightings ({names}) SELECT {names} FROM {rows_of('sightings')}"
    if sightings:
        tx.defer(sql, **batch(sightings))


def relate(tx: Transaction, links: list[Link]) -> None:
    if links:
        tx.defer(
            """INSERT INTO relations
               SELECT * FROM json_populate_recordset(NULL::relations, %(rows)s)
               ORDER BY 1, 2, 3 ON CONFLICT DO NOTHING""",
            rows=records(links),
        )


def unrelate(tx: Transaction, links: list[Link]) -> None:
    if links:
        tx.defer(
            """DELETE FROM relations USING json_populate_recordset(NULL::relations, %(rows)s) gone
               WHERE (relations.indicator_id, relations.relation, relations.other_id)
                   = (gone.indicator_id, gone.relation, gone.other_id)""",
            rows=records(links),
        )


async def delete_idle_community(tx: Transaction, before: Timestamp, limit: int) -> list[Record]:
    """Delete and return indicators that only the community reported, idle since `before`.

    One that was ever in the change feed stays, so that the feed can still announce its removal.
    """
    return await tx.all(
        Record,
        f"""WITH gone AS (
                DELETE FROM indicators WHERE id = ANY (ARRAY(
                    SELECT id FROM indicators
                    WHERE NOT corroborated AND updated_at < %(before)s
                        AND NOT pinned AND NOT claimed
                        AND NOT EXISTS (SELECT FROM changes WHERE changes.id = indicators.id)
                        AND NOT EXISTS (SELECT FROM overrides WHERE indicator_id = indicators.id)
                    LIMIT %(limit)s FOR UPDATE SKIP LOCKED))
                RETURNING {RECORD}),
            weighed AS (DELETE FROM evidence USING gone WHERE indicator_id = gone.id),
            sighted AS (DELETE FROM sightings USING gone WHERE indicator_id = gone.id)
            SELECT * FROM gone""",
        before=before,
        limit=limit,
    )

"""SQL for reading indicators."""

import msgspec

from vedette_intel.model.record import Evidence, Record
from vedette_runtime.db.queries import Queries, columns, records
from vedette_schema.intel import RelatedIoc
from vedette_schema.wire import Timestamp

RECORD = columns(Record)
EVIDENCE = columns(Evidence)
KNOWN = "status <> 'unknown'"
_MAX_RELATED = 50
# OFFSET 0 keeps each a probe of a small index. PostgreSQL might otherwise hash the whole of it.
_HAS_CONTEXT = """EXISTS (SELECT FROM claims
        WHERE indicator_id = indicators.id AND context IS NOT NULL OFFSET 0)
    OR EXISTS (SELECT FROM annotations WHERE indicator_id = indicators.id OFFSET 0)"""


class LookupRow(Record, kw_only=True, gc=False):
    covers: str | None  # set on a range: the address that was asked about
    campaigns: list[str] | None
    related: list[RelatedIoc] | None
    has_context: bool  # for some reader, though maybe not this one


_FOUND = msgspec.json.Decoder(
    list[LookupRow], dec_hook=lambda _, text: Timestamp.fromisoformat(text)
)


class EvidenceRow(Evidence, kw_only=True, gc=False):
    """Direct evidence, or a claim, with the name and marking of its import if it has one."""

    tlp: int
    origin: str | None
    name: str | None
    import_tlp: int | None
    reporters: int


async def find(db: Queries, ids: list[str], addresses: list[str]) -> list[LookupRow]:
    """The indicators with these ids, and the listed or marked ranges around these addresses.

    The lists are sent as JSON. With arrays, PostgreSQL would plan the query again on each call.
    The rows come back as JSON, which msgspec reads far faster than psycopg reads thirty columns.
    """
    found = await db.value(
        f"""SELECT coalesce(json_agg(found), '[]') FROM (
            SELECT {RECORD}, NULL AS covers,
                (SELECT array_agg(campaign_id ORDER BY joined_at, campaign_id) FROM members
                 WHERE indicator_id = indicators.id) AS campaigns,
                (SELECT json_agg(related) FROM (
                    SELECT value, type, relation FROM relations WHERE indicator_id = indicators.id
                    ORDER BY relation, other_id LIMIT {_MAX_RELATED}) related) AS related,
                {_HAS_CONTEXT} AS has_context
            FROM indicators WHERE id = ANY(ARRAY(SELECT json_array_elements_text(%(ids)s)))
                AND {KNOWN}
            UNION ALL
            SELECT {RECORD}, address, NULL, NULL, has_context
            FROM json_array_elements_text(%(addresses)s) AS asked (address), LATERAL (
                SELECT *, {_HAS_CONTEXT} AS has_context FROM indicators
                WHERE net >> address::inet AND (listed OR tlp > 0) OFFSET 0) around) found""",
        ids=records(ids),
        addresses=records(addresses),
    )
    return _FOUND.decode(found)


async def unknown_among(db: Queries, ids: list[str]) -> list[str]:
    sql = f"""SELECT unnest(%(ids)s::text[])
              EXCEPT SELECT id FROM indicators WHERE id = ANY(%(ids)s) AND {KNOWN}"""
    return await db.values(sql, ids=ids)


async def records_of(db: Queries, ids: list[str]) -> list[Record]:
    return await db.all(Record, f"SELECT {RECORD} FROM indicators WHERE id = ANY(%(ids)s)", ids=ids)


async def strongest_evidence(db: Queries, indicator_id: str, now: Timestamp) -> list[EvidenceRow]:
    return await db.all(
        EvidenceRow,
        f"""WITH weighed AS (
                SELECT {EVIDENCE}, 0 AS tlp, NULL AS origin FROM evidence
                WHERE indicator_id = %(id)s
                UNION ALL
                SELECT indicator_id, reporter, org_id, trust,
                    CASE WHEN NOT noted AND coalesce(until > %(now)s, true) THEN level END,
                    source, at, categories, campaigns, sighted, tlp, origin
                FROM visible_claims WHERE indicator_id = %(id)s AND NOT (retracted OR superseded))
            SELECT weighed.*, name, imports.tlp AS import_tlp,
                (SELECT count(DISTINCT reporter) FROM weighed) AS reporters
            FROM weighed LEFT JOIN imports ON imports.id = origin
            ORDER BY trust = 'community', level DESC NULLS LAST, weighed.reporter, weighed.source
            LIMIT 100""",
        id=indicator_id,
        now=now,
    )

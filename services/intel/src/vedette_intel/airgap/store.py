"""SQL for what was exported and imported."""

from collections.abc import AsyncGenerator
from typing import Any

import msgspec
from psycopg.rows import scalar_row

from vedette_intel.indicators.views import PUBLIC_KEYS
from vedette_intel.model import reputation
from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.airgap import BundleHead
from vedette_schema.markings import TLPS
from vedette_schema.wire import Timestamp, decode

# `reputation.minus(vouched, sighted)` in SQL. Sightings are left out, because the importing side
# would take them for reports, and reports can list a value.
_REPORTED = "vouched + ln(greatest(1 - 2 ^ greatest(sighted - vouched, -64), 1e-9)) / ln(2)"
# Every column that is exported. It includes no reporter, organisation, source or free text of a
# report. The level is capped at the most that one reporter can have now, and a pin gets that cap.
_SERVED = f"""id, type, value, pieces, first_seen, last_seen, categories, metadata,
    least(CASE WHEN NOT pinned THEN {_REPORTED} END, (%(caps)s::jsonb->>type)::float8) AS level"""
_LISTED = "listed AND (review_at IS NULL OR review_at > %(now)s)"
_BODY = """jsonb_strip_nulls(jsonb_build_object(
    'type', type, 'level', level, 'first_seen', first_seen, 'last_seen', last_seen,
    'campaigns', names,
    'categories', (SELECT jsonb_agg(c) FROM jsonb_object_keys(categories) c),
    'metadata', (SELECT jsonb_object_agg(m.key, m.value) FROM jsonb_each(metadata) m
                 WHERE m.key = ANY(%(public)s))))"""
_PIECES = """served LEFT JOIN named USING (id), unnest(coalesce(pieces, ARRAY[value])) piece,
    LATERAL (SELECT CASE WHEN pieces IS NULL THEN piece
                         ELSE abbrev(piece::inet) END COLLATE "C" AS key) canonical"""
_PRESENT = f"""
    WITH served AS (SELECT {_SERVED} FROM indicators WHERE {_LISTED}),
    named AS (
        SELECT indicator_id AS id, jsonb_agg(name ORDER BY number) AS names
        FROM members JOIN campaigns ON id = campaign_id GROUP BY 1),
    present (kind, key, body) AS (
        (SELECT DISTINCT ON (key) 'indicator', key, {_BODY} FROM {_PIECES}
            ORDER BY key, level DESC, id)
        UNION ALL
        (SELECT DISTINCT ON (name) 'campaign', name, jsonb_build_object(
                'description', description,
                'facts', facts - 'orgs' || jsonb_build_object('severity', severity))
            FROM campaigns
            WHERE id IN (SELECT campaign_id FROM members JOIN served ON served.id = indicator_id)
            ORDER BY name, number)
        UNION ALL
        SELECT 'rule', family || '/' || id,
            jsonb_build_object('family', family, 'id', id, 'name', name, 'content', content)
        FROM rules WHERE content IS NOT NULL)"""
_MARKED = f"""
    WITH served AS (
        SELECT {_SERVED}, tlp FROM marked
        WHERE org_id = %(org_id)s AND ceiling = %(ceiling)s AND tlp > 0 AND {_LISTED}),
    named AS (
        SELECT indicator_id AS id, jsonb_agg(DISTINCT name) AS names
        FROM claims, unnest(campaigns) name
        WHERE org_id = %(org_id)s AND tlp > 0 AND tlp <= %(ceiling)s AND campaigns IS NOT NULL
            AND NOT (noted OR retracted OR superseded) GROUP BY 1),
    present AS (
        SELECT DISTINCT ON (key) key, ({_BODY} || jsonb_build_object(
            'kind', 'marked', 'key', key, 'tlp', (%(tlps)s::text[])[tlp + 1]))::text AS line
        FROM {_PIECES} ORDER BY key, level DESC, id)"""
# A whole bundle needs no removals: whatever it leaves out is removed.
_WANTED = "changed_in > %(since)s AND (body IS NOT NULL OR %(since)s > 0)"


class BundleRecord(msgspec.Struct):
    head: BundleHead
    org_id: str | None  # whose marked entries the bundle may hold


class Import(BundleRecord):
    finished_at: Timestamp | None


async def exported(db: Queries, number: int | None = None) -> BundleRecord | None:
    """The export with this number, or the latest."""
    row = await db.value(
        """SELECT to_json(e) FROM airgap_exports e WHERE number = coalesce(%(number)s, number)
           ORDER BY number DESC LIMIT 1""",
        number=number,
    )
    return decode(row, BundleRecord) if row else None


async def add_export(tx: Transaction, head: BundleHead, org_id: str) -> None:
    sql = "INSERT INTO airgap_exports VALUES (%(number)s, %(head)s, %(org_id)s)"
    await tx.execute(sql, number=head.number, head=records(head), org_id=org_id)


async def prepare_for_whole_tables(tx: Transaction) -> None:
    """The usual settings are for short queries that read a few rows by an index."""
    for setting in ("statement_timeout = '1h'", "enable_seqscan = on", "work_mem = '64MB'"):
        await tx.execute(f"SET LOCAL {setting}")


async def note_changes(tx: Transaction, number: int) -> None:
    """Record which entries differ from the previous export.

    Comparing states needs no event log, so a delta can follow a bundle of any age.
    """
    await tx.execute(
        f"""{_PRESENT}
            INSERT INTO airgap_entries SELECT kind, key, present.body, %(number)s
            FROM (SELECT kind COLLATE "C", key COLLATE "C", body FROM present) present
                FULL JOIN airgap_entries held USING (kind, key)
            WHERE present.body IS DISTINCT FROM held.body
            ON CONFLICT (kind, key) DO UPDATE
                SET body = excluded.body, changed_in = excluded.changed_in""",
        **_serving(tx.now),
        number=number,
    )


def _serving(now: Timestamp) -> dict[str, Any]:
    cap = reputation.REPORTER_CAP["trusted"]
    caps = {kind: reputation.level(cap, now.timestamp(), kind) for kind in reputation.HALF_LIFE}
    return {"caps": records(caps), "now": now, "public": list(PUBLIC_KEYS)}


def marked_lines(
    tx: Transaction, org_id: str, ceiling: int, at_once: int
) -> AsyncGenerator[list[str]]:
    sql = f"{_MARKED} SELECT line FROM present ORDER BY key"
    given = {"org_id": org_id, "ceiling": ceiling, "tlps": list(TLPS)}
    return _pages(tx, sql, _serving(tx.now) | given, at_once)


async def claimed_after(tx: Transaction, origin: str, after: str, limit: int) -> list[str]:
    """The indicators on which this origin has marked claims."""
    sql = """SELECT DISTINCT indicator_id FROM claims
             WHERE origin = %(origin)s AND indicator_id > %(after)s AND tlp > 0
             ORDER BY 1 LIMIT %(limit)s"""
    return await tx.values(sql, origin=origin, after=after, limit=limit)


async def count_entries(tx: Transaction, since: int) -> dict[str, int]:
    return await tx.ranked(
        f"""SELECT CASE WHEN body IS NULL THEN 'removal' ELSE kind END, count(*)
            FROM airgap_entries WHERE {_WANTED} GROUP BY 1""",
        since=since,
    )


def lines(tx: Transaction, kind: str, since: int, at_once: int) -> AsyncGenerator[list[str]]:
    """PostgreSQL writes the lines, which spares the event loop."""
    sql = f"""SELECT (jsonb_build_object('kind', kind, 'key', key)
                  || coalesce(body, jsonb_build_object('kind', 'removal', 'of', kind)))::text
              FROM airgap_entries WHERE kind = %(kind)s AND {_WANTED} ORDER BY key"""
    return _pages(tx, sql, {"kind": kind, "since": since}, at_once)


async def _pages(
    tx: Transaction, sql: str, params: dict[str, Any], at_once: int
) -> AsyncGenerator[list[str]]:
    async with tx.server_cursor(scalar_row) as cursor:
        await cursor.execute(sql, params)
        while page := await cursor.fetchmany(at_once):
            yield page


async def latest_import(db: Queries, *, finished: bool = False) -> Import | None:
    row = await db.value(
        """SELECT to_json(i) FROM airgap_imports i WHERE finished_at IS NOT NULL OR NOT %(finished)s
           ORDER BY created_at DESC LIMIT 1""",
        finished=finished,
    )
    return decode(row, Import) if row else None


async def save_import(
    tx: Transaction, head: BundleHead, org_id: str, finished_at: Timestamp | None
) -> None:
    await tx.execute(
        """INSERT INTO airgap_imports VALUES (%(created_at)s, %(head)s, %(finished_at)s, %(org_id)s)
           ON CONFLICT (created_at) DO UPDATE
               SET finished_at = excluded.finished_at, org_id = excluded.org_id""",
        created_at=head.created_at,
        head=records(head),
        finished_at=finished_at,
        org_id=org_id,
    )


async def imported_rules(db: Queries) -> list[str]:
    return await db.values("SELECT key FROM airgap_rules")


async def is_imported_unchanged(tx: Transaction, key: str) -> bool:
    return bool(
        await tx.value(
            """SELECT EXISTS (SELECT FROM airgap_rules JOIN rules USING (sha256)
                              WHERE key = %(key)s AND family || '/' || id = key)""",
            key=key,
        )
    )


async def note_rule(tx: Transaction, key: str) -> None:
    """Remember the rule as it is now, or forget it if it is gone."""
    await tx.execute("DELETE FROM airgap_rules WHERE key = %(key)s", key=key)
    await tx.execute(
        """INSERT INTO airgap_rules SELECT %(key)s, sha256 FROM rules
           WHERE family || '/' || id = %(key)s AND content IS NOT NULL""",
        key=key,
    )

"""SQL for reading sightings, and for false positives, which affect no score."""

import msgspec

from vedette_domain.bulk import batch, rows_of
from vedette_intel.indicators.marked.visibility import Clearance
from vedette_intel.model.claim import REPORTS
from vedette_runtime.db.queries import Queries, Where, Window, columns
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Trust
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Sighting
from vedette_schema.wire import Collection, Object, Timestamp

_VISIBLE = "tlp = 0 OR (org_id = %(insider)s AND tlp <= %(ceiling)s)"
# A reporter's imports stand for one sighting of a value, however many of them hold it.
_ALL = f"""(
    SELECT id, indicator_id, at, source, org_id, reporter, context, 'sighting' AS type
        FROM sightings
    UNION ALL SELECT id, indicator_id, at, source, org_id, reporter, context, 'false-positive'
        FROM false_positives WHERE {_VISIBLE}
    UNION ALL (
        SELECT DISTINCT ON (indicator_id, reporter, tlp > 0)
            'sig_' || left(md5(indicator_id || origin), 20), indicator_id, seen_at, source, org_id,
            reporter, NULL, 'sighting'
        FROM visible_claims WHERE sightings > 0 AND NOT starts_with(origin, '{REPORTS}')
        ORDER BY indicator_id, reporter, tlp > 0, added_at, origin)) sighted"""


class FalsePositive(msgspec.Struct, kw_only=True):
    id: str
    indicator_id: str
    at: Timestamp
    source: str
    org_id: str
    reporter: str
    trust: Trust
    tlp: int
    context: Object | None = None


async def add_false_positive(tx: Transaction, row: FalsePositive) -> None:
    names = columns(FalsePositive)
    sql = f"INSERT INTO false_positives ({names}) SELECT {names} FROM {rows_of('false_positives')}"
    await tx.execute(sql, **batch([row]))


async def false_positives(db: Queries, value: str, clearance: Clearance) -> list[FalsePositive]:
    """Each reporter's latest. The community's come last, so that the limit cuts those first."""
    return await db.all(
        FalsePositive,
        f"""SELECT * FROM (
                SELECT DISTINCT ON (reporter) id, indicator_id, at, source, org_id, reporter,
                    trust, tlp
                FROM false_positives WHERE indicator_id = %(id)s AND ({_VISIBLE})
                ORDER BY reporter, at DESC) latest
            ORDER BY trust = 'community', at DESC LIMIT 100""",
        id=indicator_id(value),
        **clearance._asdict(),
    )


async def page(
    db: Queries, value: str, org_id: str | None, clearance: Clearance, window: Window
) -> Collection[Sighting]:
    own = "org_id = coalesce(%(org_id)s, org_id)"
    return await db.page(
        Sighting,
        select=f"""id, %(value)s AS value, source, at AS timestamp, type,
                   CASE WHEN {own} THEN reporter END AS reporter,
                   coalesce(CASE WHEN {own} THEN context END, '{{}}') AS context""",
        source=_ALL,
        where=Where(org_id=org_id, value=value, **clearance._asdict()).equal(
            indicator_id=indicator_id(value)
        ),
        order="at DESC, id DESC",
        window=window,
    )

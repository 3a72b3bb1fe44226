"""SQL for reading sightings."""

from vedette_intel.claims.claim import REPORTS
from vedette_runtime.db.queries import Queries, Where, Window
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Sighting
from vedette_schema.wire import Collection

# A reporter's imports stand for one sighting of a value, however many of them hold it.
_ALL = f"""(
    SELECT id, indicator_id, at, source, org_id, reporter, context FROM sightings
    UNION ALL (
        SELECT DISTINCT ON (indicator_id, reporter, tlp > 0)
            'sig_' || left(md5(indicator_id || origin), 20), indicator_id, seen_at, source, org_id,
            reporter, NULL
        FROM visible_claims WHERE sightings > 0 AND NOT starts_with(origin, '{REPORTS}')
        ORDER BY indicator_id, reporter, tlp > 0, added_at, origin)) sighted"""


async def page(db: Queries, value: str, org_id: str | None, window: Window) -> Collection[Sighting]:
    own = "org_id = coalesce(%(org_id)s, org_id)"
    return await db.page(
        Sighting,
        select=f"""id, %(value)s AS value, source, at AS timestamp,
                   CASE WHEN {own} THEN reporter END AS reporter,
                   coalesce(CASE WHEN {own} THEN context END, '{{}}') AS context""",
        source=_ALL,
        where=Where(org_id=org_id, value=value).equal(indicator_id=indicator_id(value)),
        order="at DESC, id DESC",
        window=window,
    )

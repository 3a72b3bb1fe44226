"""SQL for reading sightings."""

from vedette_runtime.db.queries import Queries, Where, Window
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Sighting
from vedette_schema.wire import Collection


async def page(db: Queries, value: str, org_id: str | None, window: Window) -> Collection[Sighting]:
    own = "org_id = coalesce(%(org_id)s, org_id)"
    return await db.page(
        Sighting,
        select=f"""id, %(value)s AS value, source, at AS timestamp,
                   CASE WHEN {own} THEN reporter END AS reporter,
                   coalesce(CASE WHEN {own} THEN context END, '{{}}') AS context""",
        source="sightings",
        where=Where(org_id=org_id, value=value).equal(indicator_id=indicator_id(value)),
        order="at DESC, id DESC",
        window=window,
    )

"""SQL for versions, and for fleet's snapshot of what is listed."""

from vedette_domain.event_chunks import chunks
from vedette_runtime.db.queries import Queries
from vedette_schema.events import Event, IndicatorChange, IndicatorsChanged
from vedette_schema.wire import Timestamp


async def is_in_log(db: Queries, at: Timestamp) -> bool:
    return bool(await db.value("SELECT EXISTS (SELECT FROM log WHERE at = %(at)s)", at=at))


async def snapshot(db: Queries, after: str) -> tuple[Event, str] | None:
    listed = await db.all(
        IndicatorChange,
        """SELECT id, type, value, listed, true AS relisted, pieces FROM indicators
           WHERE listed AND id > %(after)s ORDER BY id LIMIT 2000""",
        after=after,
    )
    page = next(chunks(listed, 2000), None)
    return (IndicatorsChanged(page), page[-1].id) if page else None

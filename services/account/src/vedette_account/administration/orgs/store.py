"""SQL for listing organisations."""

from vedette_runtime.access.store import ORGANISATION
from vedette_runtime.db.queries import Queries, Where, Window
from vedette_schema.access import Organisation
from vedette_schema.wire import Collection


async def page(db: Queries, window: Window) -> Collection[Organisation]:
    return await db.page(
        Organisation,
        select=ORGANISATION,
        source="organisations",
        where=Where(),
        order="created_at DESC, id",
        window=window,
    )

"""Which agents have confirmed a version."""

from vedette_fleet.updates import store
from vedette_runtime.bundles import version
from vedette_runtime.db.queries import Queries
from vedette_schema.blocks import Receipt
from vedette_schema.wire import Timestamp


async def receipt(db: Queries, org_id: str, at: Timestamp) -> Receipt:
    waiting, total = await store.agents_behind(db, org_id, at), await db.total("agents", org_id)
    return Receipt(version(at), total, max(total - waiting.pagination.total, 0), waiting.data)

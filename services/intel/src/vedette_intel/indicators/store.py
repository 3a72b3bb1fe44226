"""SQL for reading indicators."""

from vedette_intel.indicators.record import Record
from vedette_runtime.db.queries import Queries, columns

RECORD = columns(Record)


class Found(Record, kw_only=True, gc=False):
    covers: str | None  # set on a listed range: the address that was asked about


async def find(db: Queries, ids: list[str], addresses: list[str]) -> list[Found]:
    """The indicators with these ids, and the listed ranges around these addresses."""
    return await db.all(
        Found,
        f"""SELECT {RECORD}, NULL AS covers FROM indicators WHERE id = ANY(%(ids)s::text[])
            UNION ALL
            SELECT {RECORD}, address FROM unnest(%(addresses)s::text[]) address
            JOIN indicators ON net >> address::inet AND listed""",
        ids=ids,
        addresses=addresses,
    )

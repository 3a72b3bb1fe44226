"""SQL for usage counts."""

import msgspec

from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction


class Usage(msgspec.Struct, gc=False):
    key: str
    ends: int
    used: int


async def add(db: Queries, usage: list[Usage]) -> list[Usage]:
    """Add to the shared counts, and return their totals."""
    return await db.all(
        Usage,
        """INSERT INTO usage SELECT key, ends, used
           FROM json_populate_recordset(NULL::usage, %(rows)s) ORDER BY ends, key
           ON CONFLICT (ends, key) DO UPDATE SET used = usage.used + excluded.used
           RETURNING key, ends, used""",
        rows=records(usage),
    )


async def prune(tx: Transaction) -> bool:
    await tx.execute("DELETE FROM usage WHERE ends < %(now)s", now=int(tx.now.timestamp()) - 60)
    return False

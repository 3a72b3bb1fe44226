"""SQL for the audit entries of reads."""

import msgspec

from vedette_runtime.db.queries import records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp


class Reads(msgspec.Struct):
    tally: str
    at: Timestamp
    org_id: str
    resource: str
    api_key: str
    actor: str
    ip: str
    count: int = 0


async def add_reads(tx: Transaction, reads: list[Reads]) -> None:
    new = await tx.values(
        """INSERT INTO audit
               (tally, at, org_id, action, resource, details, api_key, actor, ip, count)
           SELECT tally, at, org_id, 'query', resource, '', api_key, actor, ip, count
           FROM json_populate_recordset(NULL::audit, %(rows)s) ORDER BY tally
           ON CONFLICT (tally) WHERE tally IS NOT NULL
               DO UPDATE SET count = audit.count + excluded.count
           RETURNING CASE WHEN xmax = 0 THEN org_id END""",
        rows=records(reads),
    )
    for org_id in filter(None, new):
        tx.count("audit", org_id)

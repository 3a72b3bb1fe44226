"""SQL for deleting evidence."""

import msgspec

from vedette_intel.indicators.record import Evidence
from vedette_intel.indicators.store import EVIDENCE
from vedette_runtime.db.queries import Where
from vedette_runtime.db.transaction import Transaction


class Target(msgspec.Struct):
    """The evidence to take back. None matches anything."""

    indicator_id: str | None
    reporter: str | None
    org_id: str | None
    agents_only: bool = False

    def where(self) -> Where:
        where = Where("starts_with(reporter, 'agent_')") if self.agents_only else Where()
        return where.equal(
            indicator_id=self.indicator_id, reporter=self.reporter, org_id=self.org_id
        )


async def indicators_after(tx: Transaction, target: Target, after: str, limit: int) -> list[str]:
    where = target.where().given("indicator_id > %(after)s", after=after)
    sql = f"SELECT DISTINCT indicator_id FROM evidence WHERE {where} ORDER BY 1 LIMIT {limit}"
    return await tx.values(sql, **where.params)


async def delete(tx: Transaction, target: Target, ids: list[str]) -> list[Evidence]:
    where = target.where().given("indicator_id = ANY(%(ids)s)", ids=ids)
    sql = f"DELETE FROM evidence WHERE {where} RETURNING {EVIDENCE}"
    return await tx.all(Evidence, sql, **where.params)


async def remaining(tx: Transaction, ids: list[str]) -> list[Evidence]:
    sql = f"SELECT {EVIDENCE} FROM evidence WHERE indicator_id = ANY(%(ids)s)"
    return await tx.all(Evidence, sql, ids=ids)

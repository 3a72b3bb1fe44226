"""Keeps a table in a few partitions by time, and drops each once all of it has expired.

Every partition costs most queries one more index probe, so there are few. `<table>_default` takes
any row that no other covers, so that no write fails. It also holds the indexes that new ones copy.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

import msgspec
import structlog
from psycopg.errors import LockNotAvailable, QueryCanceled

from vedette_runtime.db.jobs import Step
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp

logger = structlog.get_logger()

# Writers queue behind a waiting ALTER TABLE. It gives up well before PostgreSQL would look for a
# deadlock and end one of them.
_LOCK_TIMEOUT = "200ms"
# Adding a partition reads the default one, with the table locked.
_STATEMENT_TIMEOUT = "2s"
_FEWEST, _MOST = 3, 12


class _Partition(msgspec.Struct):
    name: str
    lower: str  # empty for the table as it was before it had partitions
    upper: str


def _time_key(at: Timestamp) -> str:
    """As PostgreSQL prints a bound, so that the two compare as text."""
    return f"{at.year:04}-{at:%m-%d %H:%M:%S}+00"


@dataclass(frozen=True)
class Partitions:
    """`column` is the partition key, and `key` gives its least value at a time in `time_column`.

    Rows are kept for `kept`, and may stay `slack` longer to go with their partition. With
    `counted_by`, the counters named after the table are lowered, by that column.
    """

    table: str
    kept: timedelta
    slack: timedelta
    column: str = "at"
    time_column: str = "at"
    key: Callable[[Timestamp], str] = _time_key
    counted_by: str | None = None

    @property
    def width(self) -> timedelta:
        return min(max(self.slack or self.kept, self.kept / _MOST), self.kept / _FEWEST)

    async def rotate(self, tx: Transaction, before_detaching: Step | None = None) -> bool:
        """Take one step, and return whether more may be left.

        `before_detaching` runs in the transaction that takes rows away, and may put that off by
        returning False.
        """
        if await tx.value("SELECT to_regclass(%(name)s) IS NOT NULL", name=self._expired):
            return await self._drop_expired(tx)
        present = await self._present(tx)
        # Well ahead, since a backup holds its lock on the table for as long as it runs.
        soon = tx.now + self.width / 4
        uncovered = not any(each.lower <= self.key(soon) < each.upper for each in present)
        if uncovered and await self._add(tx, present, soon):
            return True
        if not present or present[0].upper > self.key(tx.now - self.kept):
            return False
        if before_detaching and not await before_detaching(tx):
            return False
        return await self._detach(tx, present[0].name)

    @property
    def _expired(self) -> str:
        return f"{self.table}_expired"

    async def _present(self, tx: Transaction) -> list[_Partition]:
        found = await tx.all(
            _Partition,
            """SELECT relname AS name, upper,
                   coalesce(substring(bounds FROM $$FROM \\('([^']*)'$$), '') AS lower
               FROM pg_inherits JOIN pg_class ON oid = inhrelid,
                   pg_get_expr(relpartbound, 0) bounds,
                   LATERAL (SELECT substring(bounds FROM $$TO \\('([^']*)'$$) AS upper) parsed
               WHERE inhparent = %(table)s::regclass AND upper IS NOT NULL""",
            table=self.table,
        )
        return sorted(found, key=lambda each: each.upper)

    async def _add(self, tx: Transaction, present: list[_Partition], at: Timestamp) -> bool:
        """Fill the gap around `at`. Rows that came to the default partition stay there."""
        default, key = f"{self.table}_default", self.key(at)
        ends = [each.upper for each in present if each.upper <= key]
        lower = max(ends, default=self.key(tx.now - self.kept))
        upper = min([self.key(at + self.width), *(p.lower for p in present if p.lower > key)])
        name = f"{self.table}_{at:%Y%m%d_%H%M%S}"
        async with self._impatiently(tx):
            await tx.execute(f"LOCK TABLE ONLY {self.table}")
            if stray := await tx.value(
                f"""SELECT {self.time_column} FROM {default} WHERE {self.column} < '{upper}'
                    ORDER BY {self.column} DESC LIMIT 1"""
            ):
                lower = max(lower, self.key(stray + timedelta(seconds=1)))
            if lower >= upper:
                return False
            await tx.execute(f"CREATE TABLE {name} (LIKE {default} INCLUDING ALL)")
            await tx.execute(
                f"""ALTER TABLE {self.table} ATTACH PARTITION {name}
                    FOR VALUES FROM ('{lower}') TO ('{upper}')"""
            )
            return True
        return False

    async def _detach(self, tx: Transaction, name: str) -> bool:
        """Counting its rows takes long, so that is left to a transaction that blocks nobody."""
        async with self._impatiently(tx):
            await tx.execute(f"ALTER TABLE {self.table} DETACH PARTITION {name}")
            await tx.execute(f"ALTER TABLE {name} RENAME TO {self._expired}")
            return True
        return False

    async def _drop_expired(self, tx: Transaction) -> bool:
        counts = {}
        if self.counted_by:
            await tx.execute("SET LOCAL statement_timeout = 0")
            await tx.execute("SET LOCAL enable_seqscan = on")
            counts = await tx.ranked(
                f"SELECT {self.counted_by}, count(*) FROM {self._expired} GROUP BY 1"
            )
        async with self._impatiently(tx):
            await tx.execute(f"DROP TABLE {self._expired}")
            for key, count in counts.items():
                tx.count(self.table, key, -count)
            return True
        return False

    @asynccontextmanager
    async def _impatiently(self, tx: Transaction) -> AsyncIterator[None]:
        """Undo the block, and go on after it, if it would hold up others."""
        await tx.execute("SAVEPOINT partitions")
        await tx.execute(f"SET LOCAL lock_timeout = '{_LOCK_TIMEOUT}'")
        await tx.execute(f"SET LOCAL statement_timeout = '{_STATEMENT_TIMEOUT}'")
        try:
            yield
        except (LockNotAvailable, QueryCanceled) as error:
            await tx.execute("ROLLBACK TO partitions")
            logger.warning("partitions are left for later", table=self.table, cause=str(error))
        else:
            await tx.execute("SET LOCAL lock_timeout = DEFAULT")

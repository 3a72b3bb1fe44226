"""Periodic jobs, each run by one worker of one replica at a time."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp

# One bounded piece of a job. It returns True while more is left.
Step = Callable[[Transaction], Awaitable[bool]]


class Job:
    def __init__(self, db: Database, name: str, seconds: float, step: Step) -> None:
        self._db = db
        self._name = name
        self._period = timedelta(seconds=seconds)
        self._step = step
        self._ran_at: Timestamp | None = None

    async def run_if_due(self) -> bool:
        if self._ran_recently(self._db.clock.now()):
            return False
        async with self._db.transaction() as tx:
            if not await tx.try_lock(f"job:{self._name}"):
                return False
            sql = "SELECT ran_at FROM jobs WHERE name = %(name)s"
            self._ran_at = await tx.value(sql, name=self._name)
            if self._ran_recently(tx.now):
                return False
            if await self._step(tx):
                return True
            tx.defer(
                """INSERT INTO jobs VALUES (%(name)s, %(now)s)
                   ON CONFLICT (name) DO UPDATE SET ran_at = excluded.ran_at""",
                name=self._name,
                now=tx.now,
            )
        self._ran_at = tx.now
        return False

    def _ran_recently(self, now: Timestamp) -> bool:
        """A last run in the future means that the clock was set back, and the job is due."""
        return self._ran_at is not None and self._ran_at <= now < self._ran_at + self._period

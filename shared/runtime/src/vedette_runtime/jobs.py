"""Periodic jobs, each run by one worker of one replica at a time."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction

# One bounded piece of a job. It returns True while more is left.
Step = Callable[[Transaction], Awaitable[bool]]


class Job:
    def __init__(self, db: Database, name: str, seconds: float, step: Step) -> None:
        self._db = db
        self._name = name
        self._period = timedelta(seconds=seconds)
        self._step = step
        self._due = db.clock.now()

    async def run_if_due(self) -> bool:
        if self._db.clock.now() < self._due:
            return False
        async with self._db.transaction() as tx:
            if not await tx.try_lock(f"job:{self._name}"):
                return False
            ran_at = await tx.value("SELECT ran_at FROM jobs WHERE name = %(n)s", n=self._name)
            if ran_at and ran_at <= tx.now < ran_at + self._period:
                self._due = ran_at + self._period
                return False
            if await self._step(tx):
                return True
            await tx.execute(
                """INSERT INTO jobs VALUES (%(name)s, %(now)s)
                   ON CONFLICT (name) DO UPDATE SET ran_at = excluded.ran_at""",
                name=self._name,
                now=tx.now,
            )
        self._due = tx.now + self._period
        return False

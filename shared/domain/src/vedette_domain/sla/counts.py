"""Counts requests in memory, and reports them several times a minute, even when there are none."""

from vedette_domain.sla import store
from vedette_domain.sla.store import Minute
from vedette_runtime.db.pool import Database
from vedette_runtime.runtime import Runtime


def count_minutes(runtime: Runtime) -> None:
    counts = MinuteCounts(runtime.db)
    runtime.provide(minutes=counts)
    runtime.on_answer.append(counts.note)
    runtime.flush_every("report the minute", counts.report, 10)


class MinuteCounts:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._pending: dict[int, Minute] = {}

    def note(self, status: int) -> None:
        counts = self._of(self._this_minute())
        counts.requests += 1
        counts.failures += status >= 500

    async def report(self) -> None:
        self._of(self._this_minute()).reported = True
        taken, self._pending = self._pending, {}
        try:
            await store.add(self._db, list(taken.values()))
        except BaseException:
            for unsent in taken.values():
                kept = self._of(unsent.minute)
                kept.requests += unsent.requests
                kept.failures += unsent.failures
            raise

    def _this_minute(self) -> int:
        return int(self._db.clock.seconds() // 60)

    def _of(self, minute: int) -> Minute:
        return self._pending.get(minute) or self._pending.setdefault(minute, Minute(minute))

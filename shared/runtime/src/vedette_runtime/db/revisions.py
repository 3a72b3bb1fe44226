"""This worker's view of which cached data has changed."""

from collections import Counter
from collections.abc import Iterable

from psycopg.rows import tuple_row

from vedette_runtime.db.queries import Queries
from vedette_schema.wire import Timestamp

ALL = "SELECT name, at FROM revisions"


class Revisions:
    """For each name, a number that rises when a transaction touches it. Caches compare these.

    It rises at once in the worker that committed, and in others when they next poll the database.
    Each worker counts for itself, because a restore makes the stored times go backwards.
    """

    def __init__(self) -> None:
        self._seen: dict[str, Timestamp] = {}
        self._changes: Counter[str] = Counter()
        self._outages = 0

    def __getitem__(self, name: str) -> int:
        return self._changes.get(name, 0) + self._outages

    def __contains__(self, name: str) -> bool:
        """Whether it has ever been touched."""
        return name in self._seen

    def observe(self, stored: Iterable[tuple[str, Timestamp]]) -> None:
        for name, at in stored:
            if self._seen.get(name) != at:
                self._seen[name] = at
                self._changes[name] += 1

    def invalidate_all(self) -> None:
        self._outages += 1


async def changed_at(db: Queries, name: str) -> Timestamp | None:
    at: Timestamp | None = await db.value("SELECT at FROM revisions WHERE name = %(n)s", n=name)
    return at


async def all_stored(db: Queries) -> list[tuple[str, Timestamp]]:
    return await (await db.run(ALL, {}, tuple_row)).fetchall()

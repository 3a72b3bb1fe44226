"""This worker's view of which cached data has changed."""

from collections import Counter
from collections.abc import Iterable

from vedette_runtime.db.queries import Queries
from vedette_schema.wire import Timestamp


class Revisions:
    """Numbers that rise when a transaction touches a name: here at once, elsewhere by the watch.

    They are local, since the stored times go backwards in a restore.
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

    def doubt_all(self) -> None:
        self._outages += 1


async def changed_at(db: Queries, name: str) -> Timestamp | None:
    at: Timestamp | None = await db.value("SELECT at FROM revisions WHERE name = %(n)s", n=name)
    return at

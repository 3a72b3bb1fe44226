"""A transaction, and how it ends: counters, revisions, the log, then the commit."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from psycopg import AsyncConnection, AsyncCursor, AsyncServerCursor
from psycopg.errors import CheckViolation
from psycopg.rows import AsyncRowFactory

from vedette_runtime.db.queries import Queries, Row, records
from vedette_schema.events import Audience, Event
from vedette_schema.wire import Timestamp

# Advisory locks span the database, which the services may share.
_LOCK_KEY = "hashtextextended(current_schema || %(name)s, 0)"

_COUNT = """
    INSERT INTO counters SELECT * FROM json_to_recordset(%(rows)s)
        AS given (name text, key text, value bigint, most bigint)
    ON CONFLICT (name, key) DO UPDATE
        SET value = counters.value + excluded.value, most = excluded.most"""

_TOUCH = """
    INSERT INTO revisions (name, at) SELECT unnest(%(names)s::text[]), %(now)s
    ON CONFLICT (name) DO UPDATE
        SET at = greatest(excluded.at, revisions.at + '1 ms', revisions.sealed_until)
    RETURNING name, at"""

# The lock on log_head is held until the commit, so the log is in commit order with no gaps.
_APPEND = """
    WITH head AS (
        UPDATE log_head SET seq = seq + %(count)s, prev = id, id = %(last_id)s,
            at = greatest(at + '1 ms', %(now)s) + (%(count)s - 1) * interval '1 ms'
        RETURNING seq, prev, at)
    INSERT INTO log (seq, id, prev, at, type, audience, body, size)
    SELECT head.seq - new.back, new.id, coalesce(new.prev, head.prev),
        head.at - new.back * interval '1 ms', new.type, new.audience, new.body,
        octet_length(new.body::text)
    FROM head, json_to_recordset(%(rows)s)
        AS new (back int, id text, prev text, type text, audience json, body json)"""


class _Cap(NamedTuple):
    counter: tuple[str, str]
    most: int
    refusal: Exception


class Transaction(Queries):
    def __init__(self, connection: AsyncConnection[Any], now: Timestamp) -> None:
        self.now = now
        self.events: list[tuple[Event, Audience | None]] = []
        self.after_commit: list[Callable[[], object]] = []
        self._connection = connection
        self._deferred: list[tuple[str, Mapping[str, Any]]] = []
        self._gathered: dict[str, list[object]] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._cap: _Cap | None = None
        self._touched: set[str] = set()

    async def run(
        self, sql: str, params: Mapping[str, Any], rows: AsyncRowFactory[Row]
    ) -> AsyncCursor[Row]:
        return await self._connection.cursor(row_factory=rows).execute(sql, params)

    def server_cursor(self, rows: AsyncRowFactory[Row]) -> AsyncServerCursor[Row]:
        """A cursor that leaves its result in PostgreSQL, to be fetched a few rows at a time."""
        return self._connection.cursor("result", row_factory=rows, scrollable=False)

    def emit(self, event: Event, audience: Audience | None = None) -> None:
        """Append an event to the log. With an audience it also goes to fleet's stream."""
        self.events.append((event, audience))

    def count(self, name: str, key: str, change: int = 1) -> None:
        self._counts[name, key] += change

    def cap(self, name: str, key: str, most: int, refusal: Exception) -> None:
        """Have the commit raise `refusal` if it would take one counter past `most`.

        A constraint checks it in the commit, so no lock is held while this worker is busy.
        """
        self._cap = _Cap((name, key), most, refusal)

    def touch(self, revision: str) -> None:
        """Tell the caches of every worker that this data changed."""
        self._touched.add(revision)

    def defer(self, sql: str, /, **params: Any) -> None:
        """Send a statement with the commit: no round trip, and its locks are held briefly."""
        self._deferred.append((sql, params))

    def wait_for_standby(self) -> None:
        """Have the commit wait for a synchronous standby, even if it stores nothing.

        After a restart, a primary shows rows that its standby may lack. Only a commit that has
        written to the WAL waits, and then for all that came before it too.
        """
        self.defer("SELECT pg_logical_emit_message(true, 'vedette', '')")

    async def flush(self) -> None:
        """Send the deferred statements now, so that later ones read what they write."""
        deferred, self._deferred = self._deferred, []
        for sql, params in deferred:
            await self._connection.execute(sql, params)

    def gather(self, sql: str, rows: Iterable[object]) -> None:
        """Like `defer`, but the rows of all calls go in one statement, as `%(rows)s`."""
        self._gathered.setdefault(sql, []).extend(rows)

    async def lock(self, name: str, *, shared: bool = False) -> None:
        mode = "_shared" if shared else ""
        await self.execute(f"SELECT pg_advisory_xact_lock{mode}({_LOCK_KEY})", name=name)

    async def try_lock(self, name: str) -> bool:
        return bool(await self.value(f"SELECT pg_try_advisory_xact_lock({_LOCK_KEY})", name=name))

    async def commit(self, now: Timestamp) -> list[tuple[str, Timestamp]]:
        """Returns the new revisions."""
        try:
            return await self._commit(now)
        except CheckViolation as error:
            if self._cap and error.diag.constraint_name == "within_its_cap":
                raise self._cap.refusal from None
            raise

    async def _commit(self, now: Timestamp) -> list[tuple[str, Timestamp]]:
        """Every transaction locks the shared rows in this order, which rules out deadlock.

        All is sent in one pipeline, so that a busy event loop cannot prolong those locks.
        """
        caps = {self._cap.counter: self._cap.most} if self._cap else {}
        counts = [
            {"name": name, "key": key, "value": value, "most": caps.get((name, key))}
            for (name, key), value in sorted(self._counts.items())
            if value
        ]
        connection, touched = self._connection, None
        async with connection.pipeline():
            for sql, params in self._deferred:
                await connection.execute(sql, params)
            for sql, rows in sorted(self._gathered.items()):
                await connection.execute(sql, {"rows": records(rows)})
            if counts:
                await connection.execute(_COUNT, {"rows": records(counts)})
            if self._touched:
                names = sorted(self._touched)
                touched = await connection.execute(_TOUCH, {"names": names, "now": now})
            if self.events:
                await connection.execute(_APPEND, self._log_rows() | {"now": now})
            await connection.execute("COMMIT")
        return await touched.fetchall() if touched else []

    def _log_rows(self) -> dict[str, Any]:
        ids = [secrets.token_hex(8) for _ in self.events]
        rows = [
            {
                "back": len(ids) - index - 1,
                "id": ids[index],
                "prev": ids[index - 1] if index else None,
                "type": event.NAME,
                "audience": audience,
                "body": event,
            }
            for index, (event, audience) in enumerate(self.events)
        ]
        return {"rows": records(rows), "count": len(ids), "last_id": ids[-1]}

"""Events on disk until fleet has them."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from vedette_client import ApiError
from vedette_schema import wire
from vedette_schema.fleet import AgentEvent

BATCH = 500
CAPACITY = 200_000
# Any other failure is about the agent or the way to fleet, and no fault of an event.
REFUSALS = (400, 413, 422)

log = logging.getLogger(__name__)
Send = Callable[[list[AgentEvent]], object]


class Spool:
    """Any thread may add, while one delivers. When it is full the oldest events go."""

    def __init__(self, path: Path, capacity: int = CAPACITY) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._db.executescript(
            """
            PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS waiting (id INTEGER PRIMARY KEY AUTOINCREMENT, event BLOB);
            CREATE TABLE IF NOT EXISTS refused (id INTEGER PRIMARY KEY, event BLOB, reason TEXT);
            """
        )

    def add(self, events: Iterable[AgentEvent]) -> None:
        rows = [(wire.encode(event),) for event in events]
        with self._lock, self._db:
            self._db.executemany("INSERT INTO waiting (event) VALUES (?)", rows)
            if dropped := self._trim("waiting"):
                log.warning("The spool is full: dropped its %d oldest events", dropped)

    def deliver(self, send: Send) -> None:
        """Send all that waits. After an `ApiError`, the rest is still there."""
        while True:
            with self._lock:
                query = "SELECT id, event FROM waiting ORDER BY id LIMIT ?"
                rows = self._db.execute(query, (BATCH,)).fetchall()
            if not rows:
                return
            self._send(rows, send)

    def close(self) -> None:
        self._db.close()

    def _send(self, rows: list[tuple[int, bytes]], send: Send) -> None:
        refusal = None
        try:
            send([wire.decode(event, AgentEvent) for _, event in rows])
        except ApiError as error:
            # A 400 that is not fleet's own, such as a proxy's, says nothing about the events.
            foreign = error.code == "unexpected_answer" and error.status != 413
            if error.status not in REFUSALS or foreign:
                raise
            refusal = error.message
        if refusal is not None and len(rows) > 1:
            # A batch is refused whole, so halve it until the culprit is alone.
            self._send(rows[: len(rows) // 2], send)
            self._send(rows[len(rows) // 2 :], send)
            return
        with self._lock, self._db:
            if refusal is not None:
                log.warning("Set aside an event that fleet refused: %s", refusal)
                self._db.execute("INSERT INTO refused VALUES (?, ?, ?)", (*rows[0], refusal))
                self._trim("refused")
            self._db.execute("DELETE FROM waiting WHERE id <= ?", (rows[-1][0],))

    def _trim(self, table: str) -> int:
        query = f"DELETE FROM {table} WHERE id <= (SELECT max(id) FROM {table}) - ?"
        return self._db.execute(query, (self._capacity,)).rowcount

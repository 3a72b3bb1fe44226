"""Events on disk until fleet has them, or in memory while the disk cannot take them."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from vedette_agent.state import State
from vedette_client import ApiError
from vedette_schema import wire
from vedette_schema.fleet import AgentEvent

FILE = "spool.db"
BATCH = 500
CAPACITY = 200_000
# The statuses that blame the events. After any other, the same events are sent again.
REFUSALS = (400, 413, 422)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

log = logging.getLogger(__name__)
Send = Callable[[list[AgentEvent]], object]
_Row = tuple[int, bytes]


class _Queue:
    """When it is full the oldest events go."""

    def __init__(self, place: Path | str, capacity: int) -> None:
        self._capacity = capacity
        self._done = 0  # the last id sent, since a full disk may refuse to delete its row
        self.db = sqlite3.connect(place, check_same_thread=False)

    def create(self) -> None:
        self.db.executescript(
            """
            PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS waiting (id INTEGER PRIMARY KEY AUTOINCREMENT, event BLOB);
            CREATE TABLE IF NOT EXISTS refused (id INTEGER PRIMARY KEY, event BLOB, reason TEXT);
            """
        )

    def add(self, events: list[bytes]) -> None:
        with self.db:
            self.db.executemany("INSERT INTO waiting (event) VALUES (?)", zip(events))
            if dropped := self._trim("waiting"):
                log.warning("The spool is full: dropped its %d oldest events", dropped)

    def next_batch(self) -> list[_Row]:
        query = "SELECT id, CAST(ifnull(event, '') AS BLOB) FROM waiting WHERE id > ? ORDER BY id"
        return self.db.execute(f"{query} LIMIT {BATCH}", (self._done,)).fetchall()

    def waiting(self) -> int:
        query = "SELECT count(*) FROM waiting WHERE id > ?"
        return int(self.db.execute(query, (self._done,)).fetchone()[0])

    def finish(self, last: _Row, refusal: str | None) -> None:
        self._done = last[0]
        with self.db:
            if refusal is not None:
                self.db.execute("REPLACE INTO refused VALUES (?, ?, ?)", (*last, refusal))
                self._trim("refused")
            self.db.execute("DELETE FROM waiting WHERE id <= ?", (last[0],))

    def _trim(self, table: str) -> int:
        query = f"DELETE FROM {table} WHERE id <= (SELECT max(id) FROM {table}) - ?"
        return self.db.execute(query, (self._capacity,)).rowcount


class Spool:
    """Any thread may add, while one delivers."""

    def __init__(self, state: State, capacity: int = CAPACITY) -> None:
        self._state = state
        self._capacity = capacity
        self._lock = threading.Lock()
        self._disk: _Queue | None = None
        self._memory = _Queue(":memory:", capacity)
        self._memory.create()

    def add(self, events: Iterable[AgentEvent]) -> None:
        encoded = [wire.encode(event) for event in events]
        with self._lock:
            if not self._memory.next_batch():  # keep the order while memory holds events
                with self._tolerating_faults():
                    self._open().add(encoded)
                    self._state.note_write(FILE, None)
                    return
            self._memory.add(encoded)

    def deliver(self, send: Send) -> None:
        """Send all that waits. After an `ApiError`, the rest is still there."""
        while True:
            queue, rows = self._next_batch()
            if not rows:
                return
            self._send(queue, rows, send)

    def waiting(self) -> int:
        with self._lock:
            in_memory = self._memory.waiting()
            with self._tolerating_faults():
                return in_memory + self._open().waiting()
            return in_memory

    def close(self) -> None:
        for queue in filter(None, (self._disk, self._memory)):
            queue.db.close()

    def _next_batch(self) -> tuple[_Queue, list[_Row]]:
        with self._lock:
            with self._tolerating_faults():
                disk = self._open()
                if rows := disk.next_batch():
                    return disk, rows
            return self._memory, self._memory.next_batch()

    def _send(self, queue: _Queue, rows: list[_Row], send: Send) -> None:
        refusal = None
        try:
            send([wire.decode(event, AgentEvent) for _, event in rows])
        except (msgspec.DecodeError, UnicodeError) as error:
            refusal = f"it was damaged in the spool: {error}"
        except ApiError as error:
            # A 400 that is not fleet's own, such as a proxy's, says nothing about the events.
            foreign = error.code == "unexpected_answer" and error.status != 413
            if error.status not in REFUSALS or foreign:
                raise
            refusal = error.message
        if refusal is not None and len(rows) > 1:
            # A batch is refused whole, so halve it until the culprit is alone.
            self._send(queue, rows[: len(rows) // 2], send)
            self._send(queue, rows[len(rows) // 2 :], send)
            return
        if refusal is not None:
            log.warning("Set aside an event that cannot be delivered: %s", refusal)
        with self._lock, self._tolerating_faults():
            if queue in (self._disk, self._memory):  # unless it has been set aside meanwhile
                queue.finish(rows[-1], refusal)

    def _open(self) -> _Queue:
        if self._disk is None:
            queue = _Queue(self._state.folder / FILE, self._capacity)
            try:
                queue.create()
            except sqlite3.Error:
                queue.db.close()
                raise
            self._disk = queue
        return self._disk

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeError) as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
                self._set_aside(error)
            else:
                self._state.note_write(FILE, error)

    def _set_aside(self, error: Exception) -> None:
        if self._disk:
            self._disk.db.close()
        self._disk, folder = None, self._state.folder
        remedy = f"It is now {FILE}.damaged, and the events in it were not sent."
        self._state.note_damage(FILE, error, remedy)
        with suppress(OSError):
            (folder / FILE).replace(folder / f"{FILE}.damaged")
        self._state.delete(f"{FILE}-wal", f"{FILE}-shm")

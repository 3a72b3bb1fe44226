"""What has been read and what has been sent, in one SQLite file.

A line moves from the log to `events`, to a report in `outbox`, to intel. Each move is atomic,
so a crash at any moment loses nothing, and the backlog lies on disk rather than in memory.
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from vedette_client.cowrie import reports
from vedette_client.cowrie.events import Event
from vedette_client.cowrie.logfiles import Position
from vedette_schema import wire
from vedette_schema.intel import TrapReport

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = FAST;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS logs (path BLOB PRIMARY KEY);
-- Rotated copies that were there before their log was first read.
CREATE TABLE IF NOT EXISTS old_files (identity BLOB PRIMARY KEY);
CREATE TABLE IF NOT EXISTS positions (
    identity BLOB PRIMARY KEY, offset INT, line INT, last_length INT, last_line BLOB
);
CREATE TABLE IF NOT EXISTS events (
    session BLOB, digest BLOB, at REAL, read_at REAL, closes INT, event BLOB,
    UNIQUE (session, digest)
);
-- For each session, the period whose events are already in a report.
CREATE TABLE IF NOT EXISTS reported (session BLOB PRIMARY KEY, first REAL, last REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS outbox (
    key TEXT PRIMARY KEY, session TEXT, at REAL, cut INT, failures INT, report BLOB
);
COMMIT;
"""


@dataclass(frozen=True)
class Pending:
    key: str
    session: str
    cut: bool
    report: TrapReport


class State:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database

    def commit(self) -> None:
        self._db.commit()

    def add_log(self, path: Path) -> bool:
        """Whether the log is new."""
        added = self._db.execute("INSERT OR IGNORE INTO logs VALUES (?)", [bytes(path.absolute())])
        return bool(added.rowcount)

    def add_old_file(self, identity: bytes) -> None:
        self._db.execute("INSERT OR IGNORE INTO old_files VALUES (?)", [identity])

    def is_old_file(self, identity: bytes) -> bool:
        found = self._db.execute("SELECT 1 FROM old_files WHERE identity = ?", [identity])
        return found.fetchone() is not None

    def position(self, identity: bytes) -> Position:
        row = self._db.execute("SELECT * FROM positions WHERE identity = ?", [identity]).fetchone()
        return Position(*row[1:]) if row else Position()

    def save_position(self, identity: bytes, position: Position) -> None:
        """Commit the position together with the events added so far."""
        row = (identity, *astuple(position))
        self._db.execute("REPLACE INTO positions VALUES (?, ?, ?, ?, ?)", row)
        self.commit()

    def add_event(self, event: Event, now: float) -> None:
        """An event that is already held or reported is ignored, so reading twice is harmless."""
        encoded = wire.encode(event)
        session = _digest(wire.encode([event.sensor, event.session]))
        self._db.execute(
            """INSERT OR IGNORE INTO events SELECT :session, :digest, :at, :now, :closes, :event
               WHERE NOT EXISTS (
                   SELECT 1 FROM reported WHERE session = :session AND :at BETWEEN first AND last
               )""",
            {
                "session": session,
                "digest": _digest(encoded),
                "at": event.at,
                "now": now,
                "closes": event.closes,
                "event": encoded,
            },
        )

    def finish_sessions(self, *, read_before: float, dated_before: float) -> None:
        """Make reports of the sessions that have closed, or have been silent since either time."""
        while sessions := self._db.execute(
            """SELECT session, min(at), max(at) FROM events GROUP BY session
               HAVING max(closes) OR max(read_at) < ? OR max(at) < ? LIMIT 1000""",
            [read_before, dated_before],
        ).fetchall():
            with self._db:
                for session, first, last in sessions:
                    self._finish(session, first, last)

    def _finish(self, session: bytes, first: float, last: float) -> None:
        query = "SELECT event FROM events WHERE session = ? ORDER BY at, rowid"
        name = wire.decode(self._db.execute(query, [session]).fetchone()[0], Event).session
        rows = self._db.execute(query, [session])
        report, cut = reports.build(wire.decode(event, Event) for (event,) in rows)
        earlier = self._db.execute("SELECT 1 FROM reported WHERE session = ?", [session]).fetchone()
        # Late events of a session already reported get a report only if the attacker did something.
        if report.interactions or not earlier:
            self._db.execute(
                "INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, ?, 0, ?)",
                [f"cowrie-{session.hex()}-{first}", name, first, cut, wire.encode(report)],
            )
        self._db.execute(
            """INSERT INTO reported VALUES (?, ?, ?) ON CONFLICT (session) DO UPDATE
               SET first = min(first, excluded.first), last = max(last, excluded.last)""",
            [session, first, last],
        )
        self._db.execute("DELETE FROM events WHERE session = ?", [session])

    def count_open(self) -> int:
        return int(self._db.execute("SELECT count(DISTINCT session) FROM events").fetchone()[0])

    def count_pending(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM outbox").fetchone()[0])

    def pending(self) -> Iterator[Pending]:
        """Each unsent report once, oldest first, but those that have failed after the others."""
        self._db.executescript(
            """DROP TABLE IF EXISTS temp.round;
               CREATE TEMP TABLE round AS SELECT key FROM outbox ORDER BY failures, at"""
        )
        query = """SELECT round.rowid, key, session, cut, report FROM round JOIN outbox USING (key)
                   WHERE round.rowid > ? ORDER BY round.rowid LIMIT 1"""
        place = 0
        while row := self._db.execute(query, [place]).fetchone():
            place, key, session, cut, report = row
            yield Pending(key, session, bool(cut), wire.decode(report, TrapReport))

    def remove(self, pending: Pending) -> None:
        with self._db:
            self._db.execute("DELETE FROM outbox WHERE key = ?", [pending.key])

    def postpone(self, pending: Pending) -> None:
        with self._db:
            self._db.execute(
                "UPDATE outbox SET failures = failures + 1 WHERE key = ?", [pending.key]
            )


@contextmanager
def open_state(path: Path) -> Iterator[State]:
    """Held by one process at a time, and private, since it holds the passwords that were tried."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=0)) as database:
        database.executescript(_SCHEMA)
        yield State(database)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]

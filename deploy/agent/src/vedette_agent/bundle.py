"""The rules, domains and hashes from fleet. They stay on disk, since the lists can be long."""

import shutil
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import msgspec

from vedette_agent.state import State
from vedette_schema.feeds import AgentUpdate, Family, RuleFile

FILE = "bundle.db"
# A full update is costly for fleet. After a failed write, the next waits for time or for room.
RETRY_SECONDS = 600
RETRY_ROOM_BYTES = 256 * 1024
Kind = Literal["domain", "hash"]
_TABLES = """
CREATE TABLE IF NOT EXISTS version (version TEXT);
CREATE TABLE IF NOT EXISTS listed (kind, value, PRIMARY KEY (kind, value)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS rules (family, id, name, content, PRIMARY KEY (family, id));
"""


def is_changed_by(update: AgentUpdate) -> bool:
    """Most updates hold only addresses, and need no write here."""
    lists = update.iocs, update.removed_iocs
    return (
        update.full
        or any(each.files or each.removed_ids for each in update.rules.values())
        or any(each.domain_blocklist or each.hash_blocklist for each in lists)
    )


class Bundle:
    """Any thread may use it. `revisions` rises for a family or a kind whenever that changes."""

    def __init__(self, state: State) -> None:
        self.revisions: Counter[Family | Kind] = Counter()
        self._state = state
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._retry_at, self._retry_with = 0.0, 0

    def lags(self, version: str | None) -> bool:
        """Whether only a full update would bring it to the version that it should have."""
        held = self._rows("SELECT version FROM version")
        may_retry = time.monotonic() >= self._retry_at or self._room() >= self._retry_with
        return held != [(version,)] and may_retry

    def apply(self, update: AgentUpdate, since: str | None) -> None:
        """`since` is the version that it should have had before the update."""
        if not update.full and self._rows("SELECT version FROM version") != [(since,)]:
            return
        if not is_changed_by(update):
            self._state.note_write(FILE, None)
            return
        with self._lock, self._tolerating_faults(), self._open() as db:
            changed = [*_store_rules(db, update), *_store_lists(db, update)]
            db.execute("DELETE FROM version")
            db.execute("INSERT INTO version VALUES (?)", [update.version])
            db.commit()
            self.revisions.update(changed)
            self._state.note_write(FILE, None)

    def rules(self, family: Family) -> list[RuleFile]:
        query = "SELECT id, name, content FROM rules WHERE family = ? ORDER BY id"
        return [RuleFile(*row) for row in self._rows(query, family)]

    def count(self, family: Family) -> int:
        return len(self._rows("SELECT id FROM rules WHERE family = ?", family))

    def listed(self, kind: Kind, values: Iterable[str]) -> set[str]:
        """Those of the values, given in lower case, that are on the list."""
        query = (
            "SELECT value FROM listed WHERE kind = ? AND value IN (SELECT value FROM json_each(?))"
        )
        asked = msgspec.json.encode(list(values)).decode()
        return {value for (value,) in self._rows(query, kind, asked)}

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _room(self) -> int:
        with suppress(OSError):
            return shutil.disk_usage(self._state.folder).free
        return 0

    def _rows(self, query: str, *values: str) -> list[tuple[str, ...]]:
        with self._lock, self._tolerating_faults():
            return self._open().execute(query, values).fetchall()
        return []

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = sqlite3.connect(self._state.folder / FILE, check_same_thread=False)
            try:
                self._db.executescript(_TABLES)
            except sqlite3.Error:
                self.close()
                raise
        return self._db

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._retry_with = 2 * self._room() + RETRY_ROOM_BYTES
            self._state.health.report(
                "state",
                f"write {FILE}",
                f"Cannot use {FILE} ({error}), so rules may be out of date.",
            )
        except sqlite3.DatabaseError as error:
            self._state.note_damage(FILE, error, "Its rules and lists come from fleet again.")
            self.close()
            self._state.delete(FILE, f"{FILE}-journal")


def _store_rules(db: sqlite3.Connection, update: AgentUpdate) -> Iterator[Family]:
    if update.full:
        db.execute("DELETE FROM rules")
    for family, change in update.rules.items():
        removed = ((family, each) for each in change.removed_ids)
        db.executemany("DELETE FROM rules WHERE family = ? AND id = ?", removed)
        files = ((family, each.id, each.name, each.content) for each in change.files)
        db.executemany("REPLACE INTO rules VALUES (?, ?, ?, ?)", files)
        if update.full or change.files or change.removed_ids:
            yield family


def _store_lists(db: sqlite3.Connection, update: AgentUpdate) -> Iterator[Kind]:
    if update.full:
        db.execute("DELETE FROM listed")
    changes: dict[Kind, tuple[list[str], list[str]]] = {
        "domain": (update.iocs.domain_blocklist, update.removed_iocs.domain_blocklist),
        "hash": (update.iocs.hash_blocklist, update.removed_iocs.hash_blocklist),
    }
    for kind, (added, removed) in changes.items():
        db.executemany(
            "DELETE FROM listed WHERE kind = ? AND value = ?", ((kind, each) for each in removed)
        )
        db.executemany("REPLACE INTO listed VALUES (?, ?)", ((kind, each) for each in added))
        if update.full or added or removed:
            yield kind

"""The record of each response, from the request for approval to the last report.

Only the agent writes records. A quarantine or an isolation lasts while its `hold` file does, so
`vedette-agent undo` has only to delete that, which works on a full disk and with no agent running.
"""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from vedette_agent import files
from vedette_agent.responses.processes import Process
from vedette_agent.responses.quarantine import File
from vedette_agent.state import State
from vedette_schema import wire
from vedette_schema.actions import ActionName, ActionReport, ActionStatus
from vedette_schema.policies import Rule
from vedette_schema.wire import Object, Wire

FOLDER = "responses"
KEPT_SECONDS = 2 * 3600
# For so long nobody is asked again about the same process or file.
UNAPPROVED_SECONDS = 86_400
MAX_UNDELIVERED = 5000
Stage = Literal["waiting", "denied", "lapsed", "acting", ActionStatus]


class Asked(Wire):
    agent_id: str
    approval_id: str
    at: float


class Case(Wire, kw_only=True):
    """`subject` is the same for all findings of one thing. Times are by this host's clock."""

    id: str
    rule: Rule
    action: ActionName
    duration: int
    trigger: str
    subject: str
    details: Object
    opened: float
    changed: float
    stage: Stage = "waiting"
    needs_approval: bool = False
    asked: Asked | None = None
    acted: float | None = None
    ends: float | None = None
    process: Process | None = None
    file: File | None = None
    orders: list[str] = []
    report: ActionReport | None = None
    delivered: tuple[str, int] | None = None  # as which agent, and which revision

    @property
    def is_over(self) -> bool:
        """A restored file is never forgotten, so that it is not quarantined again."""
        if self.stage in ("waiting", "acting", "active") or (self.file and self.stage == "undone"):
            return False
        return time.time() - self.changed > (KEPT_SECONDS if self.report else UNAPPROVED_SECONDS)

    @property
    def is_delivered(self) -> bool:
        return not self.report or bool(self.delivered and self.delivered[1] == self.report.revision)


class Cases:
    """A file for each case, so that damage to one loses no other. Any thread may use it."""

    def __init__(self, state: State) -> None:
        self.folder = state.folder / FOLDER
        self.changed = threading.Event()
        self._state = state
        self._lock = threading.Lock()
        self._unsaved: set[str] = set()
        remedy = f"A quarantined file of the same name stays in {self.folder}."
        names = [f"{FOLDER}/{each.name}" for each in self.folder.glob("*.json")]
        loaded = filter(None, (state.load(name, Case, remedy) for name in names))
        self._cases = {each.id: each for each in sorted(loaded, key=lambda each: each.opened)}

    def __iter__(self) -> Iterator[Case]:
        return iter(list(self._cases.values()))

    def at(self, *stages: Stage) -> list[Case]:
        return [each for each in self if each.stage in stages]

    def hold(self, case: Case) -> Path:
        """The quarantined content, or an isolation's empty file."""
        return self.folder / f"{case.id}.{'quarantined' if case.file else 'isolation'}"

    def save(self, case: Case) -> None:
        """What the disk has no room for stays in memory, and `tidy` tries it again."""
        with self._lock:
            self._cases[case.id] = case
            self._unsaved.add(case.id)
            try:
                self.folder.mkdir(mode=0o700, exist_ok=True)
                self._write(case)
            except OSError as error:
                self._state.note_write(FOLDER, error)
            if not self._unsaved:
                self._state.note_write(FOLDER, None)
        self.changed.set()

    def insist_on_saving(self, case: Case) -> None:
        with self._lock:
            self._write(case)

    def tidy(self) -> None:
        """Save what is unsaved, and forget what is over."""
        over = [each for each in self if each.is_over]
        undelivered = [each for each in over if not each.is_delivered]
        for case in [each for each in over if each.is_delivered] + undelivered[:-MAX_UNDELIVERED]:
            with self._lock:
                del self._cases[case.id]
                self._unsaved.discard(case.id)
                self._state.delete(f"{FOLDER}/{case.id}.json")
        for case in [each for each in self if each.id in self._unsaved]:
            self.save(case)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps the agent and `vedette-agent undo` from changing a hold at once."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _write(self, case: Case) -> None:
        files.replace(self.folder / f"{case.id}.json", wire.encode(case))
        self._unsaved.discard(case.id)

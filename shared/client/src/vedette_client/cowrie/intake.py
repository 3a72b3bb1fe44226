"""Moves the new lines of logs, and of their rotated copies, into the state."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from vedette_client.cowrie import events
from vedette_client.cowrie.logfiles import READ_ERRORS, LogFile, open_log, rotated_copies
from vedette_client.cowrie.state import State

LINES_PER_COMMIT = 10_000
BAD_LINES_SHOWN = 10


class Intake:
    def __init__(self, state: State, warn: Callable[[str], None], *, following: bool) -> None:
        self.lines = 0
        self.bad_lines = 0
        self.faults: dict[Path, str] = {}
        self._state = state
        self._warn = warn
        self._following = following
        self._versions: dict[Path, tuple[int, int, int]] = {}

    def read(self, paths: Sequence[Path], progress: Callable[[], None] = lambda: None) -> None:
        for path in paths:
            if self._state.add_log(path):
                self._skip_old_copies(path)
            # Read the log before listing its copies, so that a rotation in between loses nothing.
            self._read_if_changed(path, progress, named=True)
            for copy in self._copies(path):
                if copy not in paths:
                    self._read_if_changed(copy, progress, named=False)

    def _copies(self, path: Path) -> list[Path]:
        try:
            return rotated_copies(path)
        except OSError as error:
            self._fault(path.parent, error.strerror or str(error))
            return []

    def _skip_old_copies(self, path: Path) -> None:
        for copy in self._copies(path):
            with suppress(*READ_ERRORS), open_log(copy) as file:
                if identity := file.identity():
                    self._state.add_old_file(identity)
        self._state.commit()

    def _read_if_changed(self, path: Path, progress: Callable[[], None], *, named: bool) -> None:
        try:
            status = path.stat()
            version = (status.st_ino, status.st_size, status.st_mtime_ns)
            if self._versions.get(path) == version:
                return
            with open_log(path) as file:
                identity = file.identity()
                if identity and (named or not self._is_old(identity)):
                    self._read(path, file, identity, progress)
                elif named and not self._following and file.has_lines():
                    self._fault(
                        path, "holds no Cowrie event; expected UTF-8 JSON, one event a line"
                    )
            self._versions[path] = version
        except READ_ERRORS as error:
            # In the middle of a rotation, a file may be missing for a moment.
            if self._following and isinstance(error, FileNotFoundError):
                return
            self._fault(path, getattr(error, "strerror", None) or str(error))

    def _is_old(self, identity: bytes) -> bool:
        return self._state.is_old_file(identity) and not self._state.position(identity).offset

    def _read(
        self, path: Path, file: LogFile, identity: bytes, progress: Callable[[], None]
    ) -> None:
        position = self._state.position(identity)
        for line, end in file.lines(position):
            try:
                if line and (event := events.parse(line)):
                    self._state.add_event(event, time.time())
            except ValueError as error:
                if end:
                    self._bad_line(f"{path}:{end.line}: {error}")
            if end:
                position = end
                self.lines += 1
                if self.lines % LINES_PER_COMMIT == 0:
                    self._state.save_position(identity, position)
                    progress()
        self._state.save_position(identity, position)

    def _bad_line(self, message: str) -> None:
        self.bad_lines += 1
        if self.bad_lines <= BAD_LINES_SHOWN:
            self._warn(message)

    def _fault(self, path: Path, cause: str) -> None:
        if self.faults.get(path) != cause:
            self.faults[path] = cause
            self._warn(f"Error: {path}: {cause}")

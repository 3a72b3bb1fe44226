"""How far a file has been imported: a bar on a terminal, and plain lines in a log."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import tee
from typing import IO, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from vedette_client.cli.output import printable, warn
from vedette_schema import formats, text
from vedette_schema.file_survey import FileSurvey, survey
from vedette_schema.intel import ImportFormat

CHUNK_BYTES = 16 * 1024
SECONDS_BETWEEN_LINES = 1


class FileProgress:
    """Reads a file that can seek."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self._name = name
        self._file = file
        self._start = file.tell()
        self._size = _size(file)
        self._unread = self._chunks()
        self._bytes_read = 0
        self._lines_read = 0
        self._next_line_at = 0.0
        console = Console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[lines]:,} lines"),
            TimeElapsedColumn(),
            console=console,
            transient=True,
        )
        self._task = self._bar.add_task(printable(name), total=self._size, lines=0)
        self._on_terminal = sys.stderr.isatty() and console.is_interactive

    def __enter__(self) -> Self:
        if self._on_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._on_terminal:
            self._bar.stop()

    def head(self) -> list[str]:
        """The first lines, which `lines` and `content` then give again."""
        ahead, self._unread = tee(self._unread)
        return formats.head(text.lines(ahead))

    def survey(self, format: ImportFormat) -> FileSurvey:
        """A pass of its own over the whole file, which leaves the reading where it was."""
        position = self._file.tell()
        self._file.seek(self._start)
        found = survey(text.lines(iter(partial(self._file.read, CHUNK_BYTES), b"")), format)
        self._file.seek(position)
        return found

    def content(self) -> bytes:
        return b"".join(self._unread)

    def lines(self) -> Iterator[str]:
        for line in text.lines(self._unread):
            self._lines_read += 1
            yield line

    def show(self, lines_done: int) -> None:
        # Reading runs a few pieces ahead of intel.
        bytes_done = self._bytes_read * lines_done / self._lines_read
        if self._on_terminal:
            self._bar.update(self._task, completed=bytes_done, lines=lines_done)
        elif time.monotonic() >= self._next_line_at:
            self._next_line_at = time.monotonic() + SECONDS_BETWEEN_LINES
            share = f" ({bytes_done / self._size:.0%})" if self._size else ""
            warn(f"{self._name}: {lines_done:,} lines done{share}")

    def _chunks(self) -> Iterator[bytes]:
        while chunk := self._file.read(CHUNK_BYTES):
            self._bytes_read += len(chunk)
            yield chunk


def _size(file: IO[bytes]) -> int | None:
    """None for a device."""
    status = os.fstat(file.fileno())
    return status.st_size if stat.S_ISREG(status.st_mode) else None

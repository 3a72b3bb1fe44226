"""Sends a file without holding it in memory."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO


class FileBody:
    """The rest of a file as a request's body. Each attempt reads it from the same place."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._start, self._end = file.tell(), file.seek(0, io.SEEK_END)

    def __len__(self) -> int:
        return self._end - self._start

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(self._start)
        while block := self._file.read(min(65_536, self._end - self._file.tell())):
            yield block


@contextmanager
def seekable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """A pipe is copied to disk, so that it can be sent again after a failure."""
    if file.seekable():
        yield file
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy

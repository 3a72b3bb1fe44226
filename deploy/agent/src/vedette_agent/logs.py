"""The new lines of a log, as they are written."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

CHUNK_BYTES = 64 * 1024
MAX_LINE_BYTES = 8192
POLL_SECONDS = 0.1


class Tail:
    """A file from its present end, through renaming and truncation."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO = path.open("rb", buffering=0)
        self._file.seek(0, os.SEEK_END)

    def read(self) -> bytes:
        """Some of what is new; nothing if nothing is."""
        if chunk := self._file.read(CHUNK_BYTES):
            return chunk
        with suppress(FileNotFoundError):
            named = self._path.stat()
            if os.path.samestat(named, os.fstat(self._file.fileno())):
                if named.st_size < self._file.tell():
                    self._file.seek(0)
            # While its successor is empty, the logger may still be writing to the old file.
            elif named.st_size:
                successor = self._path.open("rb", buffering=0)
                with self._file as old:
                    self._file = successor
                    return old.read() or successor.read(CHUNK_BYTES)
        return self._file.read(CHUNK_BYTES)

    def close(self) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[bytes]:
        while True:
            if chunk := self.read():
                yield chunk
            else:
                time.sleep(POLL_SECONDS)


def standard_input() -> Iterator[bytes]:
    # Not sys.stdin, whose lock a waiting thread would hold against the interpreter's exit.
    return iter(lambda: os.read(0, CHUNK_BYTES), b"")


def batches(chunks: Iterable[bytes]) -> Iterator[list[str]]:
    """Whole lines. An overlong one is dropped, since a part of it could pass for a line."""
    unfinished = b""
    for chunk in chunks:
        *whole, unfinished = (unfinished + chunk).split(b"\n")
        unfinished = unfinished[: MAX_LINE_BYTES + 1]
        yield [
            line.removesuffix(b"\r").decode(errors="replace")
            for line in whole
            if len(line) <= MAX_LINE_BYTES
        ]

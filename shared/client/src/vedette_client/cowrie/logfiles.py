"""Reading a log that grows and is rotated.

A file is known by its first event, not by its name or inode, so it is still the same file after it
has been renamed, copied or compressed, and another one after it has been truncated.
"""

import codecs
import gzip
import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

from vedette_client.cowrie.events import is_event

MAX_LINE_BYTES = 1024 * 1024
READ_ERRORS = (OSError, EOFError, zlib.error)


@dataclass(frozen=True)
class Position:
    """The end of a line. `last_line` is that line's digest, which detects a rewritten file."""

    offset: int = 0
    line: int = 0
    last_length: int = 0
    last_line: bytes = b""


class LogFile:
    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream = stream

    def identity(self) -> bytes | None:
        """None until the file holds a whole event."""
        events = (line for line, _ in self.lines(Position()) if is_event(line))
        first = next(events, None)
        return None if first is None else _digest(first)

    def has_lines(self) -> bool:
        return any(line for line, _ in self.lines(Position()))

    def lines(self, after: Position) -> Iterator[tuple[bytes, Position | None]]:
        """The lines from `after`, or from the start if the file no longer fits that position."""
        self._stream.seek(after.offset - after.last_length)
        if _digest(self._stream.read(after.last_length)) != after.last_line:
            after = Position()
            self._stream.seek(0)
        offset, number, start = after.offset, after.line, b""
        while piece := self._stream.readline(MAX_LINE_BYTES):
            offset += len(piece)
            # A writer that does not notice a truncation leaves a hole of zeros before its line.
            start = (start + piece).lstrip(b"\0")[:MAX_LINE_BYTES]
            if piece.endswith(b"\n"):
                number += 1
                yield _trimmed(start), Position(offset, number, len(piece), _digest(piece))
                start = b""
        # Perhaps still being written, so it has no position and will be read again.
        if (unfinished := _trimmed(start)).endswith(b"}"):
            yield unfinished, None


@contextmanager
def open_log(path: Path) -> Iterator[LogFile]:
    with path.open("rb") as file:
        if file.peek(2).startswith(b"\x1f\x8b"):
            with gzip.GzipFile(fileobj=file) as unpacked:
                yield LogFile(unpacked)
        else:
            yield LogFile(file)


def rotated_copies(path: Path) -> list[Path]:
    """Such as `cowrie.json.2026-03-07`, `cowrie.json.1.gz` and `cowrie.json-20260307`."""
    prefixes = tuple(path.name + separator for separator in ".-_")
    return sorted(
        other
        for other in path.parent.iterdir()
        if other.name.startswith(prefixes) and other.is_file()
    )


def _trimmed(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip()


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()

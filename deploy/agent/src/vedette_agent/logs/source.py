"""What every kind of log gives."""

import re
from collections.abc import Iterator
from typing import Annotated, NamedTuple, Protocol

from msgspec import Meta

from vedette_agent.parsers import syslog
from vedette_schema.wire import Wire

CHUNK_BYTES = 64 * 1024
MAX_LINE_BYTES = 8192
# A file that was truncated under its writer begins with NULs, so they end a line too.
_LINE = re.compile(rb"(?<![^\n\0])[^\n\0]++(?=\n)")


class Sender(NamedTuple):
    """Who wrote to the journal. The kernel gives this, so it cannot be forged."""

    uid: int
    command: str


class Message(NamedTuple):
    """Reading it again gives the same `id`, so that fleet stores it once.

    `text` is the `line` without a logger's header. Both are empty if it was too long to keep.
    """

    id: str
    at: float
    program: str
    pid: str
    text: str
    line: str
    sender: Sender | None = None
    begins_write: bool = False  # so it is surely not the rest of a line that a client broke


class Position(Wire):
    """How far a log has been read. `cursor` is the journal's, and the rest a file's."""

    cursor: str = ""
    generation: str = ""
    inode: int = 0
    offset: Annotated[int, Meta(ge=0, le=2**62)] = 0
    read_at: float = 0
    before: bytes = b""  # the bytes before `offset`, by which a rotated file is found again


class Source(Protocol):
    name: str
    position: Position | None

    @property
    def pipe(self) -> int | None:
        """The descriptor that becomes readable when there is something new, if it has one."""

    def read(self) -> list[Message] | None:
        """Some of what is new, without waiting, or None if nothing is. It may raise `OSError`."""

    def close(self) -> None: ...


def message(line_id: str, line: str, now: float, undated: float | None = None) -> Message:
    at, program, pid, text = syslog.split(line, now)
    return Message(
        line_id, (undated or now) if at is None else min(at, now), program, pid, text, line
    )


def lines(data: bytes, start: int) -> Iterator[tuple[int, str]]:
    """The whole lines from `start` on, with their offsets.

    An overlong line is given as empty, and so is the rest of one that began before `start`, since
    a part of a line could pass for a line.
    """
    if start and data[start - 1] not in b"\n\0" and b"\n" in data[start:]:
        yield start, ""
    for found in _LINE.finditer(data, start):
        kept = found[0] if len(found[0]) <= MAX_LINE_BYTES else b""
        yield found.start(), kept.removesuffix(b"\r").decode(errors="replace")


def finished(data: bytes) -> int:
    """The length of the data without a last line that is still being written."""
    end = max(data.rfind(b"\n"), data.rfind(b"\0")) + 1
    return len(data) if len(data) - end > MAX_LINE_BYTES else end

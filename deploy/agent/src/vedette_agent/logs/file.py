"""A log file, followed through rotation, truncation and the agent's restarts."""

import glob
import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from vedette_agent.logs.source import CHUNK_BYTES, Message, Position, finished, lines, message

_REMEMBERED_BYTES = 256
_HISTORY_BYTES = 32 * 1024
_PAGE_BYTES = 4096


class LogFile:
    """With no saved position it reads from the end, or all of a file that appears later."""

    pipe = None

    def __init__(self, path: Path, position: Position | None) -> None:
        self.name = str(path)
        self.position = position
        self._path = path
        self._descriptor: int | None = None
        self._idle_at = 0.0  # when this process last found nothing new
        self._is_between_writes = False

    def read(self) -> list[Message] | None:
        begins_write, self._is_between_writes = self._is_between_writes, False
        if self._descriptor is None or self.position is None:
            return self._resume()
        place = self.position
        start = place.offset - len(place.before)
        data = os.pread(self._descriptor, len(place.before) + CHUNK_BYTES, start)
        if not data.startswith(place.before):
            return self._resume()
        end = finished(data)
        if end <= len(place.before):
            # A file grows page by page, so an end at a page's edge may be the middle of a write.
            at_edge = place.offset > 0 and place.offset % _PAGE_BYTES == 0
            self._idle_at, self._is_between_writes = (
                time.time(),
                data == place.before and not at_edge,
            )
            return self._follow_rotation(self._descriptor)
        now, status = time.time(), os.fstat(self._descriptor)

        def written_at(offset: int) -> float:
            """Estimate an undated line's time, spreading a backlog since the last read."""
            share = min((offset - place.offset) / max(status.st_size - place.offset, 1), 1)
            last = min(status.st_mtime, now)
            first = min(self._idle_at or place.read_at, last) or last
            return first + share * (last - first)

        before = data[:end][-_REMEMBERED_BYTES:]
        read_at = written_at(start + end)
        self.position = replace(place, offset=start + end, read_at=read_at, before=before)
        messages = [
            message(
                f"{place.generation}-{start + offset}",
                line,
                now,
                written_at(start + offset + len(line) + 1),
            )
            for offset, line in lines(data, len(place.before))
        ]
        messages[:1] = [each._replace(begins_write=begins_write) for each in messages[:1]]
        return messages

    def history(self) -> list[str]:
        """The last few lines before the position. They show what kind of log it is."""
        if self._descriptor is None or self.position is None:
            return []
        start = max(self.position.offset - _HISTORY_BYTES, 0)
        data = os.pread(self._descriptor, self.position.offset - start, start)
        return [line for _, line in lines(data, min(start, 1, len(data)))]

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _follow_rotation(self, descriptor: int) -> list[Message] | None:
        named = self._path.stat()
        # While its successor is empty, the logger may still be writing to the old file.
        if os.path.samestat(named, os.fstat(descriptor)) or not named.st_size:
            return None
        self._begin(at_end=False)
        return []

    def _resume(self) -> list[Message]:
        """Reopen the file that holds the bytes read last, which rotation may have renamed."""
        self.close()
        if (place := self.position) is None:
            try:
                self._begin(at_end=True)
            except FileNotFoundError:
                self.position = Position()
                raise
        elif found := self._holder_of(place):
            self._descriptor = _open(found)
        else:
            self._begin(at_end=False)
        return []

    def _holder_of(self, place: Position) -> Path | None:
        holders = []
        for path in filter(
            Path.is_file, self._path.parent.glob(f"{glob.escape(self._path.name)}*")
        ):
            with suppress(OSError), os.fdopen(_open(path), "rb") as file:
                is_same = os.fstat(file.fileno()).st_ino == place.inode
                file.seek(place.offset - len(place.before))
                if file.read(len(place.before)) == place.before and (place.before or is_same):
                    holders.append((not is_same, path != self._path, path))
        return min(holders)[-1] if holders else None

    def _begin(self, *, at_end: bool) -> None:
        descriptor = _open(self._path)
        self.close()
        self._descriptor, status = descriptor, os.fstat(descriptor)
        offset = status.st_size if at_end else 0
        self._is_between_writes = not offset
        remembered = min(offset, _REMEMBERED_BYTES)
        before = os.pread(descriptor, remembered, offset - remembered)
        self.position = Position("", uuid.uuid4().hex, status.st_ino, offset, time.time(), before)


def _open(path: Path) -> int:
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # opening a named pipe would wait for ever

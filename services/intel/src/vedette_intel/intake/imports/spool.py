"""Keeps uploaded files on disk until they are imported."""

import shutil
import tempfile
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO

from vedette_runtime.errors import TooMany, Unavailable

_IN_MEMORY_BYTES = 4 * 1024 * 1024
# A thread that drops the GIL for many short reads takes it back before the event loop can.
_BUFFER_BYTES = 256 * 1024
# The database may be on the same disk, and stops when that is full.
_FREE_BYTES = 512 * 1024 * 1024


class Spool:
    """An organisation's files together take no more of the disk than one file may."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._held: Counter[str] = Counter()

    @asynccontextmanager
    async def receive(self, org_id: str, body: AsyncIterator[bytes]) -> AsyncIterator[IO[bytes]]:
        size = 0
        try:
            with temporary_file() as file:
                async for chunk in body:
                    size += len(chunk)
                    self._held[org_id] += len(chunk)
                    # A file that is too large by itself is refused by `body`, with a 413.
                    if size <= self._max_bytes < self._held[org_id]:
                        raise TooMany(
                            "The organisation's imports that are under way would pass "
                            f"{self._max_bytes:,} bytes together. Wait for one to end.",
                            retry_after=30,
                        )
                    require_room(size)
                    file.write(chunk)
                yield file
        finally:
            self._held -= Counter({org_id: size})


def temporary_file() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(max_size=_IN_MEMORY_BYTES, buffering=_BUFFER_BYTES)


def require_room(size: int) -> None:
    if size > _IN_MEMORY_BYTES and shutil.disk_usage(tempfile.gettempdir()).free < _FREE_BYTES:
        raise Unavailable(
            "Intel's folder for temporary files has too little room for this file.", retry_after=600
        )

"""Has the workers of one server answer as one: what any of them has stored, all of them show.

Workers poll the revisions, so a cache could otherwise be a moment behind a client's last write.
"""

import mmap
import secrets
from contextlib import suppress
from pathlib import Path

from vedette_runtime.concurrency.batcher import Batcher
from vedette_runtime.db import revisions
from vedette_runtime.db.pool import Database
from vedette_runtime.errors import Unavailable

_MARK_BYTES = 8


def create_mark(folder: Path) -> Path:
    """The file that the workers share. Its bytes change whenever one of them outdates a cache."""
    (file := folder / "mark").write_bytes(bytes(_MARK_BYTES))
    return file


class Siblings:
    def __init__(self, db: Database, mark: Path) -> None:
        self._db = db
        with mark.open("r+b") as file:
            self._mark = mmap.mmap(file.fileno(), _MARK_BYTES)
        self._seen = b""
        self._refresh: Batcher[None, None] = Batcher(self._read_revisions, limit=100_000)
        db.on_touch.append(self._announce)

    async def catch_up(self) -> None:
        if self._mark[:] != self._seen:
            await self._refresh(None)

    def _announce(self) -> None:
        self._mark[:] = secrets.token_bytes(_MARK_BYTES)

    async def _read_revisions(self, waiting: list[None]) -> list[None]:
        if (mark := self._mark[:]) != self._seen:
            # Through an outage the caches go on being served, and all are dropped when it ends.
            with suppress(Unavailable):
                self._db.revisions.observe(await revisions.all_stored(self._db))
            self._seen = mark
        return waiting

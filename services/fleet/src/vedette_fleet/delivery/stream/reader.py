"""One open stream: its replay, then its share of the live events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from datetime import timedelta

from vedette_fleet.delivery.stream import store
from vedette_fleet.delivery.stream.audience import MARKED_EVENTS, Viewpoint
from vedette_fleet.delivery.stream.wake_queue import WakeQueue
from vedette_runtime.db.pool import Database
from vedette_runtime.errors import Unavailable
from vedette_schema.access import Credential
from vedette_schema.events import Audience
from vedette_schema.fleet import Connected, Resync
from vedette_schema.wire import EPOCH, Timestamp, decode, encode

REPLAY = timedelta(hours=24)
MAX_BACKLOG_BYTES = 1024 * 1024
_MILLISECOND = timedelta(milliseconds=1)


def _event_id(at: Timestamp) -> str:
    """A log entry's time, which is unique. Its number would let outsiders count marked events."""
    return str((at - EPOCH) // _MILLISECOND)


def frame(name: str, data: bytes, at: Timestamp | None = None) -> bytes:
    head = "" if at is None else f"id: {_event_id(at)}\n"
    return f"{head}event: {MARKED_EVENTS.get(name, name)}\ndata: ".encode() + data + b"\n\n"


class Reader:
    __slots__ = (
        "_backlog",
        "_bytes",
        "_open",
        "_seen",
        "_task",
        "_types",
        "_wake",
        "_waker",
        "key",
        "view",
    )

    def __init__(
        self, key: Credential, view: Viewpoint, types: frozenset[str], waker: WakeQueue
    ) -> None:
        self.key = key
        self.view = view
        self._types = types
        self._waker = waker
        self._backlog: list[bytes] = []
        self._bytes = 0
        self._seen = 0
        self._open = True
        self._wake: asyncio.Future[None] | None = None
        self._task: asyncio.Task[object] | None = None

    def wants(self, seq: int, name: str, audience: Audience) -> bool:
        wanted = seq > self._seen and (
            not self._types or MARKED_EVENTS.get(name, name) in self._types
        )
        return wanted and self.view.sees(name, audience)

    def push(self, data: bytes) -> None:
        """Never waits. A reader that is too far behind is cut off, to resume by id."""
        self._bytes += len(data)
        if self._bytes <= MAX_BACKLOG_BYTES:
            self._backlog.append(data)
            self._rouse()
        elif self._open:
            if self._task:
                self._task.cancel()  # it is stuck in a write
            self.close()

    def close(self) -> None:
        self._open = False
        self._task = None  # it refers back to this, and only a full collection would free the two
        self._backlog.clear()
        self._rouse()

    def _rouse(self) -> None:
        if self._wake:
            self._waker.wake(self._wake)
            self._wake = None

    def frames(self, db: Database, live_after: int, resume: int | None) -> AsyncGenerator[bytes]:
        """With `resume` unknown to the log, pass -1: the client is told to reload."""
        # Another replica may have been ahead of this one.
        self._seen = max(resume or 0, 0)
        return self._frames(db, live_after, resume)

    async def _frames(
        self, db: Database, live_after: int, resume: int | None
    ) -> AsyncGenerator[bytes]:
        self._task = asyncio.current_task()
        start = live_after if resume is None or resume < 0 else resume
        with suppress(Unavailable):  # the stream ends, and the client resumes
            at = await store.last_time(db, start, self.view)
            greeting = Connected("Connected to the event stream.", _event_id(at))
            yield frame(Connected.NAME, encode(greeting))
            if resume == -1:
                notice = Resync("Events were missed and cannot be replayed. Reload what you hold.")
                yield frame(Resync.NAME, encode(notice), at)
            while start < live_after and (
                rows := await store.missed(db, start, live_after, self.view)
            ):
                if not self._open:
                    return
                start = rows[-1].seq
                if replayed := b"".join(
                    frame(row.type, bytes(row.body), row.at)
                    for row in rows
                    if self.wants(row.seq, row.type, decode(row.audience, Audience))
                ):
                    yield replayed
            while self._open:
                if self._backlog:
                    data, self._backlog, self._bytes = b"".join(self._backlog), [], 0
                    yield data
                else:
                    self._wake = asyncio.get_running_loop().create_future()
                    await self._wake


async def resume_point(db: Database, last_event_id: str | None, view: Viewpoint) -> int | None:
    """Where to replay from: None for a new client, and -1 where the log cannot say."""
    if not last_event_id:
        return None
    if not (last_event_id.isascii() and last_event_id.isdigit() and len(last_event_id) < 15):
        return -1
    if (after := await store.entry_at(db, EPOCH + int(last_event_id) * _MILLISECOND)) is None:
        return -1
    return after if await store.can_replay(db, after, db.clock.now() - REPLAY, view) else -1

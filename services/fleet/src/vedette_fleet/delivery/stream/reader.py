"""One open stream: its replay, then its share of the live events."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from datetime import timedelta

from litestar.response import ServerSentEventMessage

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
_STALL_SECONDS = 60
_KEEPALIVE = b": keepalive\n\n"
_MILLISECOND = timedelta(milliseconds=1)


def _event_id(at: Timestamp) -> str:
    """A log entry's time, which is unique. Its number would let outsiders count marked events."""
    return str((at - EPOCH) // _MILLISECOND)


def event_frame(name: str, data: bytes, at: Timestamp | None = None) -> bytes:
    event_id = _event_id(at) if at else None
    return ServerSentEventMessage(data, MARKED_EVENTS.get(name, name), event_id, sep="\n").encode()


class Reader:
    """`cut_off` closes the connection at once, where `close` lets the stream end properly."""

    def __init__(
        self,
        key: Credential,
        view: Viewpoint,
        types: frozenset[str],
        wakes: WakeQueue,
        cut_off: Callable[[], None],
    ) -> None:
        self.key = key
        self.view = view
        self._types = types
        self._wakes = wakes
        self._cut_off = cut_off
        self._backlog: list[bytes] = []
        self._bytes = 0
        self._seen = 0
        self._open = True
        self._wake: asyncio.Future[None] | None = None
        self._waiting_since = time.monotonic()

    def wants(self, seq: int, name: str, audience: Audience) -> bool:
        wanted = seq > self._seen and (
            not self._types or MARKED_EVENTS.get(name, name) in self._types
        )
        return wanted and self.view.sees(name, audience)

    def push(self, frame: bytes) -> None:
        """Never waits. A reader that is too far behind is cut off, to resume by id."""
        if not self._backlog:
            self._waiting_since = time.monotonic()
        self._bytes += len(frame)
        if self._bytes > MAX_BACKLOG_BYTES:
            self._cut_off()
        else:
            self._backlog.append(frame)
            self._rouse()

    def keep_alive(self) -> None:
        """A client that has stopped reading loses its place, even while there are no events."""
        if not self._backlog:
            self.push(_KEEPALIVE)
        elif time.monotonic() - self._waiting_since > _STALL_SECONDS:
            self._cut_off()

    def close(self) -> None:
        self._open = False
        self._backlog.clear()
        self._rouse()

    def _rouse(self) -> None:
        if self._wake:
            self._wakes.wake(self._wake)
            self._wake = None

    def frames(self, db: Database, live_after: int, resume: int | None) -> AsyncGenerator[bytes]:
        """With `resume` unknown to the log, pass -1: the client is told to reload."""
        # Another replica may have been ahead of this one.
        self._seen = max(resume or 0, 0)
        return self._frames(db, live_after, resume)

    async def _frames(
        self, db: Database, live_after: int, resume: int | None
    ) -> AsyncGenerator[bytes]:
        start = live_after if resume is None or resume < 0 else resume
        with suppress(Unavailable):  # the stream ends, and the client resumes
            # When the client hangs up, Litestar cancels the stream again and again until it ends.
            # A query that is cancelled twice loses its connection, so these are left to finish.
            at = await asyncio.shield(store.last_time(db, start, self.view))
            greeting = Connected("Connected to the event stream.", _event_id(at))
            yield event_frame(Connected.NAME, encode(greeting))
            if resume == -1:
                notice = Resync("Events were missed and cannot be replayed. Reload what you hold.")
                yield event_frame(Resync.NAME, encode(notice), at)
            while start < live_after and (
                rows := await asyncio.shield(store.missed(db, start, live_after, self.view))
            ):
                if not self._open:
                    return
                start = rows[-1].seq
                for row in rows:
                    if self.wants(row.seq, row.type, decode(row.audience, Audience)):
                        yield event_frame(row.type, bytes(row.body), row.at)
                        self._waiting_since = time.monotonic()
            while self._open:
                if self._backlog:
                    frames, self._backlog, self._bytes = self._backlog, [], 0
                    yield b"".join(frames)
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

"""The connection to NATS, and the names used on it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import nats.errors
import structlog
from nats.aio.client import Client

from vedette_runtime.concurrency.loops import cancel
from vedette_runtime.errors import Unavailable
from vedette_schema.health import BusState

logger = structlog.get_logger()
# Failing for this long is a stall. Less is usual while a stream is made or a leader elected.
_STALL_SECONDS = 4
# A stuck server may keep dropping connections, so reconnecting this soon does not end a stall.
_GAP_SECONDS = 2
_CHECK_SECONDS = 0.5


def stream_name(owner: str) -> str:
    return f"VEDETTE_{owner.upper()}"


def events_subject(owner: str) -> str:
    return f"vedette.{owner}.events"


def ask_subject(owner: str, follower: str) -> str:
    return f"vedette.{owner}.ask.{follower}"


@contextmanager
def on_the_bus() -> Iterator[None]:
    """Raise any error of NATS as `Unavailable`, so that callers try again later."""
    try:
        yield
    except (nats.errors.Error, TimeoutError, OSError) as error:
        raise Unavailable(f"NATS: {error or type(error).__name__}") from error


async def _close(client: Client) -> None:
    """Outlasts cancellation, since a close that is interrupted leaves the socket open."""

    async def close() -> None:
        with suppress(Exception):
            await asyncio.wait_for(client.close(), 1)

    closing = asyncio.create_task(close())
    try:
        await asyncio.wait([closing])
    finally:
        while not closing.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([closing])


class Bus:
    """Keeps connecting to NATS, and starts each of `duties` as a task on every new connection.

    The client's own reconnection is off: after a restart the server may have lost its streams
    and consumers, and one way of setting them up is simpler than two.
    """

    def __init__(self, service: str, urls: tuple[str, ...]) -> None:
        self.service = service
        self.duties: list[Callable[[Client], Awaitable[None]]] = []
        self._urls = urls
        self._client: Client | None = None
        self._last_fault = ""
        self._failing_since: dict[str, float] = {}
        self._stalled: set[str] = set()
        self._lost_at = 0.0

    @property
    def state(self) -> BusState:
        if not self._urls:
            return "off"
        if self._stalled and (self._client or self._just_lost):
            return "stalled"
        return "connected" if self._client else "disconnected"

    @property
    def _just_lost(self) -> bool:
        return time.monotonic() - self._lost_at < _GAP_SECONDS

    def failed(self, work: str, error: Unavailable) -> None:
        """Note that NATS did not do this work. If that goes on, the bus is stalled."""
        since = self._failing_since.setdefault(work, time.monotonic())
        if time.monotonic() - since >= _STALL_SECONDS and work not in self._stalled:
            self._stalled.add(work)
            logger.error("NATS is connected but stalled", work=work, cause=str(error))

    def worked(self, work: str) -> None:
        self._failing_since.pop(work, None)
        if work in self._stalled:
            self._stalled.remove(work)
            logger.info("NATS is no longer stalled", work=work)

    async def ask(self, owner: str, question: bytes) -> bytes:
        if self._client is None:
            raise Unavailable("NATS is not connected")
        with on_the_bus():
            answer = await self._client.request(ask_subject(owner, self.service), question, 2)
        return answer.data

    async def connect(self, client: Client, closed: asyncio.Event, attempts: int = -1) -> None:
        async def on_close() -> None:
            closed.set()

        await client.connect(
            list(self._urls),
            name=f"vedette-{self.service}",
            inbox_prefix=f"_INBOX_{self.service}",
            allow_reconnect=False,
            max_reconnect_attempts=attempts,
            reconnect_time_wait=0.2,  # type: ignore[arg-type]
            ping_interval=1,
            max_outstanding_pings=3,
            error_cb=self._log_fault,
            closed_cb=on_close,
        )

    async def serve_one_connection(self) -> None:
        client, closed = Client(), asyncio.Event()
        tasks: list[asyncio.Task[None]] = []
        try:
            await self.connect(client, closed)
            self._client, self._last_fault = client, ""
            if not self._just_lost:
                self._failing_since, self._stalled = {}, set()
            logger.info("connected to NATS")
            tasks = [asyncio.create_task(self._perform(d, client, closed)) for d in self.duties]
            # The client skips its callback if the connection breaks while it has data to send.
            while not (closed.is_set() or client.is_closed):
                with suppress(TimeoutError):
                    async with asyncio.timeout(_CHECK_SECONDS):
                        await closed.wait()
        except (nats.errors.Error, TimeoutError, OSError) as error:
            await self._log_fault(error)
        finally:
            if self._client:
                self._client, self._lost_at = None, time.monotonic()
            try:
                await cancel(tasks)
            finally:  # a stopping worker cancels repeatedly, which may interrupt `cancel` too
                await _close(client)

    async def _perform(
        self, duty: Callable[[Client], Awaitable[None]], client: Client, closed: asyncio.Event
    ) -> None:
        try:
            await duty(client)
        except Exception as error:
            await self._log_fault(error)
            closed.set()

    async def _log_fault(self, error: Exception) -> None:
        cause = str(error) or type(error).__name__
        if cause != self._last_fault:
            self._last_fault = cause
            logger.warning("trouble with NATS", cause=cause)

"""An answer with no set end."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from litestar.types import Receive, Scope, Send

from vedette_runtime.web.replies import Reply

# A write that two looks in a row find under way has stalled.
_LOOK_SECONDS = 30


class Streamed(Reply):
    """An answer that goes on until its source ends or the client leaves or stalls."""

    __slots__ = ("_next_look", "_source", "_writing")

    def __init__(
        self, source: AsyncGenerator[bytes], media_type: str, on_end: Callable[[], object]
    ) -> None:
        super().__init__(b"", media_type, headers={"x-accel-buffering": "no"})
        self._source = source
        self._writing: object = None
        self.on_end = on_end

    async def _send(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A task of its own, so that it can be cancelled without failing the request.
        pump = asyncio.create_task(self._pump(send, scope.get("method") == "HEAD"))
        watch = asyncio.create_task(hang_up(receive))
        self._look(pump, None)
        try:
            await asyncio.wait([pump, watch], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._next_look.cancel()
            pump.cancel()
            watch.cancel()

    async def _pump(self, send: Send, headers_only: bool) -> None:
        await self._start(send)
        async with aclosing(self._source) as source:
            if not headers_only:
                async for piece in source:
                    await self._write(send, piece, more=True)
                    self._writing = None
        await self._write(send, b"", more=False)

    def _write(self, send: Send, piece: bytes, *, more: bool) -> Awaitable[None]:
        self._writing = write = send(
            {"type": "http.response.body", "body": piece, "more_body": more}
        )
        return write

    def _look(self, pump: asyncio.Task[None], last_seen: object) -> None:
        """A timeout on each write would cost half as much again as the write."""
        if last_seen is not None and self._writing is last_seen:
            pump.cancel()
        loop = asyncio.get_running_loop()
        self._next_look = loop.call_later(_LOOK_SECONDS, self._look, pump, self._writing)


async def hang_up(receive: Receive) -> None:
    """Wait until the client has gone."""
    while (await receive())["type"] != "http.disconnect":
        pass

"""Answers, as they are sent."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress

from litestar.types import Receive, Scope, Send

from vedette_runtime.errors import ApiError
from vedette_schema.wire import Failure, encode

_PIECE = 256 * 1024
_STALL_SECONDS = 60


class Reply:
    """A whole answer. A route returns one itself only when its answer is not the envelope."""

    __slots__ = ("body", "headers", "on_end", "status")

    def __init__(
        self,
        body: bytes,
        media_type: str = "application/json",
        status: int = 200,
        headers: dict[str, str] | None = None,
    ) -> None:
        self.body = body
        self.status = status
        self.on_end: Callable[[], object] | None = None  # called however the sending ends
        self.headers = {
            "content-type": media_type,
            "cache-control": "no-store",
            "x-content-type-options": "nosniff",
        }
        if headers:
            self.headers |= headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._send(scope, receive, send)
        finally:
            if self.on_end:
                self.on_end()

    async def _send(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.status != 304:
            self.headers["content-length"] = str(len(self.body))
        await self._start(send)
        body = b"" if scope.get("method") == "HEAD" else self.body
        if len(body) <= _PIECE:
            await send({"type": "http.response.body", "body": body, "more_body": False})
            return
        # In pieces, or the server would copy a large list once for each slow reader.
        for start in range(0, len(body), _PIECE):
            end = start + _PIECE
            if not await _delivered(send, body[start:end], more=end < len(body)):
                return

    async def _start(self, send: Send) -> None:
        headers = [(name.encode(), value.encode()) for name, value in self.headers.items()]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})


class Streamed(Reply):
    """An answer that goes on until its source ends or the client leaves or stalls."""

    __slots__ = ("_source",)

    def __init__(
        self, source: AsyncGenerator[bytes], media_type: str, on_end: Callable[[], object]
    ) -> None:
        super().__init__(b"", media_type, headers={"x-accel-buffering": "no"})
        self._source = source
        self.on_end = on_end

    async def _send(self, scope: Scope, receive: Receive, send: Send) -> None:
        pump = asyncio.create_task(self._pump(send, scope.get("method") == "HEAD"))
        watch = asyncio.create_task(_left(receive))
        try:
            await asyncio.wait([pump, watch], return_when=asyncio.FIRST_COMPLETED)
        finally:
            pump.cancel()
            watch.cancel()

    async def _pump(self, send: Send, headers_only: bool) -> None:
        await self._start(send)
        async with aclosing(self._source) as source:
            while not headers_only and (piece := await anext(source, None)) is not None:
                if not await _delivered(send, piece, more=True):
                    return
        await _delivered(send, b"", more=False)


async def _delivered(send: Send, piece: bytes, *, more: bool) -> bool:
    """False if the client has stopped reading."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_STALL_SECONDS):
            await send({"type": "http.response.body", "body": piece, "more_body": more})
            return True
    return False


async def _left(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def refusal(error: ApiError) -> Reply:
    reply = Reply(encode(Failure(False, str(error), error.code)), status=error.status)
    if error.retry_after:
        reply.headers["retry-after"] = str(error.retry_after)
    if error.status == 401:
        reply.headers["www-authenticate"] = "Bearer"
    return reply

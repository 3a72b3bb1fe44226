"""Answers, as they are sent."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from litestar.types import Receive, Scope, Send

from vedette_runtime.concurrency.yielding import give_way
from vedette_runtime.errors import ApiError
from vedette_schema.wire import Failure, encode

_PIECE = 64 * 1024
_STALL_SECONDS = 60


class Reply:
    """A whole answer. A route returns one itself only when its answer is not the envelope."""

    __slots__ = ("body", "headers", "on_end", "status", "tenant")

    def __init__(
        self,
        body: bytes,
        media_type: str = "application/json",
        status: int = 200,
        headers: dict[str, str] | None = None,
    ) -> None:
        self.body = body
        self.status = status
        self.tenant = ""  # whose downloads it counts among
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
            await give_way()  # sending does not, while the socket has room
            end = start + _PIECE
            if not await _delivered(send, body[start:end], more=end < len(body)):
                return

    def _start(self, send: Send) -> Awaitable[None]:
        headers = [(name.encode(), value.encode()) for name, value in self.headers.items()]
        return send({"type": "http.response.start", "status": self.status, "headers": headers})


async def _delivered(send: Send, piece: bytes, *, more: bool) -> bool:
    """False if the client has stopped reading."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_STALL_SECONDS):
            await send({"type": "http.response.body", "body": piece, "more_body": more})
            return True
    return False


def refusal(error: ApiError) -> Reply:
    reply = Reply(encode(Failure(False, str(error), error.code)), status=error.status)
    if error.retry_after:
        reply.headers["retry-after"] = str(error.retry_after)
    if error.status == 401:
        reply.headers["www-authenticate"] = "Bearer"
    return reply

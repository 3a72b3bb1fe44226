"""An answer with no set end."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from litestar.types import Receive, Scope, Send

from vedette_runtime.web.replies import Reply, delivered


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
                if not await delivered(send, piece, more=True):
                    return
        await delivered(send, b"", more=False)


async def _left(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass

"""Wakes readers a few at a time, so that requests are answered while an event goes out to all."""

import asyncio
from collections import deque

_AT_ONCE = 100
# The server writes on one thread. Without pauses, other answers would wait behind all the streams.
_PAUSE_SECONDS = 0.001


class WakeQueue:
    def __init__(self) -> None:
        self._waiting: deque[asyncio.Future[None]] = deque()

    def wake(self, sleeper: asyncio.Future[None]) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._wake_some)
        self._waiting.append(sleeper)

    def _wake_some(self) -> None:
        for _ in range(min(_AT_ONCE, len(self._waiting))):
            if not (sleeper := self._waiting.popleft()).done():
                sleeper.set_result(None)
        if self._waiting:
            loop = asyncio.get_running_loop()
            # The pause starts a turn later, once the woken readers have written.
            loop.call_soon(loop.call_later, _PAUSE_SECONDS, self._wake_some)

"""Long work on the event loop, in pieces between which requests are answered."""

import asyncio
from collections.abc import AsyncIterator
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")
_TURN = 200
_AT_ONCE = 4


async def give_way() -> None:
    """Let all that is ready run first. However many wait here, only a few go on at a time."""
    async with _queue(asyncio.get_running_loop()):
        await asyncio.sleep(0)


async def in_turns(items: list[T]) -> AsyncIterator[list[T]]:
    """A short list does not give way at all, and a long one also before and after."""
    if len(items) <= _TURN:
        yield items
        return
    for start in range(0, len(items), _TURN):
        await give_way()
        yield items[start : start + _TURN]
    await give_way()


@lru_cache(maxsize=16)
def _queue(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(_AT_ONCE)

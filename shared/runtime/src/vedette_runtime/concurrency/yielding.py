"""Lets other requests run during long work on the event loop."""

import asyncio
from collections.abc import AsyncIterator
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")
_CHUNK = 200
_RESUMED_AT_ONCE = 4


async def give_way() -> None:
    """Let other tasks run. Few callers resume per turn of the loop, so short requests stay fast."""
    async with _semaphore(asyncio.get_running_loop()):
        await asyncio.sleep(0)


async def in_chunks(items: list[T]) -> AsyncIterator[list[T]]:
    """Yield `items` in chunks, letting other requests run between them."""
    if len(items) <= _CHUNK:
        yield items
        return
    for start in range(0, len(items), _CHUNK):
        await give_way()
        yield items[start : start + _CHUNK]
    await give_way()


@lru_cache(maxsize=16)
def _semaphore(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(_RESUMED_AT_ONCE)

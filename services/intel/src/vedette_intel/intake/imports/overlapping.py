"""Commits two chunks at a time, so that Python prepares one while PostgreSQL writes the other."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")


async def commit_overlapping(
    chunks: AsyncIterator[T],
    commit: Callable[[T], Awaitable[None]],
    must_follow: Callable[[T, T], bool],
) -> None:
    """A chunk waits for the one before it if `must_follow(chunk, earlier)`."""
    running: deque[asyncio.Future[None]] = deque()
    earlier: T | None = None
    try:
        async for chunk in chunks:
            if earlier is not None and must_follow(chunk, earlier):
                await running.popleft()
            running.append(asyncio.ensure_future(commit(chunk)))
            if len(running) > 1:
                await running.popleft()
            earlier = chunk
    finally:
        await asyncio.gather(*running)

"""Long work on the event loop, in pieces between which requests are answered."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

T = TypeVar("T")
_TURN = 125


async def in_turns(items: Sequence[T]) -> AsyncIterator[Sequence[T]]:
    """Only more than one turn's worth lets others run, the last turn included."""
    for start in range(0, len(items), _TURN):
        yield items[start : start + _TURN]
        if len(items) > _TURN:
            await asyncio.sleep(0)

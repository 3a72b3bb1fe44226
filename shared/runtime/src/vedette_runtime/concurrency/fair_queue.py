"""Shares a worker's capacity for costly work between organisations."""

import asyncio
import random
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from vedette_runtime.errors import TooMany


class FairQueue:
    """Places for one kind of work. An organisation never holds more than its `share` of them.

    A free place goes to the waiting organisation that holds the fewest, and among equals in
    rotation. So the length of one organisation's queue delays nobody else.
    """

    def __init__(self, work: str, *, places: int, share: int, waiting: int = 1000) -> None:
        self._work = work
        self._places = places
        self._share = share
        self._most_waiting = waiting
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @property
    def holders(self) -> list[str]:
        return list(self._held)

    @property
    def is_full(self) -> bool:
        return self._held.total() >= self._places

    def has_room(self, org_id: str) -> bool:
        return self._held[org_id] < self._share and not self.is_full

    @asynccontextmanager
    async def place(self, org_id: str) -> AsyncIterator[None]:
        await self.enter(org_id)
        try:
            yield
        finally:
            self.leave(org_id)

    async def enter(self, org_id: str) -> None:
        """Wait for a place, which `leave` gives back."""
        if self.has_room(org_id):
            self._held[org_id] += 1
            return
        if len(self._waiting.get(org_id, ())) >= self._most_waiting:
            # At random, so that those turned away do not all come back together.
            pause = random.uniform(1, 15)
            raise TooMany(f"Too many {self._work} are under way.", retry_after=pause)
        admitted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(org_id, deque()).append(admitted)
        try:
            await asyncio.shield(admitted)
        except asyncio.CancelledError:
            if admitted.done():
                self.leave(org_id)
            else:
                self._stop_waiting(org_id, admitted)
            raise

    def leave(self, org_id: str) -> None:
        self._held -= Counter([org_id])
        if eligible := [each for each in self._waiting if self.has_room(each)]:
            chosen = min(eligible, key=self._held.__getitem__)
            self._waiting[chosen] = line = self._waiting.pop(chosen)  # to the back of the rotation
            self._held[chosen] += 1
            line[0].set_result(None)
            self._stop_waiting(chosen, line[0])

    def _stop_waiting(self, org_id: str, waiter: asyncio.Future[None]) -> None:
        self._waiting[org_id].remove(waiter)
        if not self._waiting[org_id]:
            del self._waiting[org_id]

"""Keeps what is costly to build until the data behind it changes."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Cache(Generic[Key, Value]):
    """A bounded cache in which one build serves all who wait for it.

    `revision` gives a number that rises whenever a key's data changes. A caller never gets a
    value whose build began before the revision that it saw. Failures are not kept.
    """

    def __init__(
        self,
        build: Callable[[Key], Awaitable[Value]],
        revision: Callable[[Key], int],
        capacity: int,
        weigh: Callable[[Value], int] = lambda _: 1,
    ) -> None:
        self._build = build
        self._revision = revision
        self._capacity = capacity
        self._weigh = weigh
        self._weight = 0
        self._held: OrderedDict[Key, tuple[int, Value]] = OrderedDict()
        self._building: dict[Key, asyncio.Task[tuple[int, Value]]] = {}

    async def get(self, key: Key) -> Value:
        wanted = self._revision(key)
        if held := self._held.get(key):
            self._held.move_to_end(key)
        while held is None or held[0] < wanted:
            if key not in self._building:
                self._building[key] = asyncio.create_task(self._fill(key))
            held = await asyncio.shield(self._building[key])
        return held[1]

    def forget(self, key: Key) -> None:
        if held := self._held.pop(key, None):
            self._weight -= self._weigh(held[1])

    async def _fill(self, key: Key) -> tuple[int, Value]:
        try:
            held = self._revision(key), await self._build(key)
        finally:
            del self._building[key]
        self.forget(key)
        self._held[key] = held
        self._weight += self._weigh(held[1])
        while self._weight > self._capacity and len(self._held) > 1:
            self.forget(next(iter(self._held)))
        return held

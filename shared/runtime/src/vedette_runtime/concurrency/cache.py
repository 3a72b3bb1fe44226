"""Keeps what is costly to build until the data behind it changes."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from vedette_runtime.concurrency.fair_queue import FairQueue

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Asker(Protocol):
    """A request. A value that it has built counts against its organisation, the tenant."""

    @property
    def tenant(self) -> str: ...

    async def wait_in(self, queue: FairQueue) -> None: ...


@dataclass(slots=True)
class _Entry(Generic[Value]):
    revision: int
    value: Value
    tenant: str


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
        self._weights: Counter[str] = Counter()  # by tenant
        self._held: OrderedDict[Key, _Entry[Value]] = OrderedDict()
        self._building: dict[Key, tuple[int, asyncio.Task[_Entry[Value]]]] = {}

    async def get(self, key: Key, queued: tuple[Asker, FairQueue] | None = None) -> Value:
        """With `queued`, a build that this call starts first waits for a place in the queue."""
        wanted = self._revision(key)
        if key in self._held:
            self._held.move_to_end(key)
        held = self._held.get(key)
        while held is None or held.revision < wanted:
            del held  # or each waiter would keep the outdated value in memory through the build
            if key in self._building:
                held = await self._join(key, wanted)
            elif queued:
                held = await self._in_turn(key, wanted, *queued)
            else:
                held = await asyncio.shield(self._start(key, ""))
        return held.value

    def forget(self, key: Key) -> None:
        if held := self._held.pop(key, None):
            self._weights -= Counter({held.tenant: self._weigh(held.value)})

    async def _join(self, key: Key, wanted: int) -> _Entry[Value] | None:
        """Wait for a running build. If it began before `wanted`, its failure is not passed on."""
        began, build = self._building[key]
        if began >= wanted:
            return await asyncio.shield(build)
        await asyncio.wait([build])
        return self._held.get(key)

    async def _in_turn(
        self, key: Key, wanted: int, asker: Asker, queue: FairQueue
    ) -> _Entry[Value] | None:
        tenant = asker.tenant
        await asker.wait_in(queue)
        held = self._held.get(key)
        if key in self._building or (held and held.revision >= wanted):
            queue.leave(tenant)
            return held
        del held
        # The build holds the place, not the request, or a client could start many by hanging up.
        build = self._start(key, tenant)
        build.add_done_callback(lambda _: queue.leave(tenant))
        return await asyncio.shield(build)

    def _start(self, key: Key, tenant: str) -> asyncio.Task[_Entry[Value]]:
        revision = self._revision(key)
        build = asyncio.create_task(self._fill(key, revision, tenant))
        self._building[key] = revision, build
        return build

    async def _fill(self, key: Key, revision: int, tenant: str) -> _Entry[Value]:
        # Drop the outdated value and any excess first, so that the build can use their memory.
        self.forget(key)
        self._make_room(None)
        try:
            held = _Entry(revision, await self._build(key), tenant)
        finally:
            del self._building[key]
        self._held[key] = held
        self._weights[tenant] += self._weigh(held.value)
        self._make_room(key)
        return held

    def _make_room(self, newest: Key | None) -> None:
        """Evict the oldest values of the tenant that holds most. `newest` stays, however large."""
        while (total := self._weights.total()) > self._capacity:
            [(heaviest, weight)] = self._weights.most_common(1)
            oldest = next(key for key, each in self._held.items() if each.tenant == heaviest)
            if oldest == newest:
                if total - weight <= self._capacity:
                    return
                oldest = next(iter(self._held))
            self.forget(oldest)

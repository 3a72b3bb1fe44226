"""Lets concurrent requests share one query."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Runs one batch at a time. Items that arrive meanwhile form the next, so no timer is needed.

    An item never joins a running batch, so its result is never older than the item itself.
    `run` returns one result for each item, in order.

    With `linger`, a batch waits up to that many seconds until it has as many items as were
    under way when the last one ended. So batches grow under a steady flow, while a lone caller,
    or a fixed number who each wait for their result, lose no time.
    """

    def __init__(
        self,
        run: Callable[[list[Item]], Awaitable[Sequence[Result]]],
        limit: int = 500,
        linger: float = 0,
    ) -> None:
        self._run = run
        self._limit = limit
        self._linger = linger
        self._expected = 0
        self._all_came = asyncio.Event()
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._task: asyncio.Task[None] | None = None

    def __call__(self, item: Item) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if len(self._waiting) == self._expected:
            self._all_came.set()
        if self._task is None:
            self._task = asyncio.create_task(self._drain(), context=contextvars.Context())
        return future

    async def _drain(self) -> None:
        try:
            while self._waiting:
                if len(self._waiting) < self._expected:
                    await self._wait_for_the_expected()
                batch = self._waiting[: self._limit]
                del self._waiting[: self._limit]
                await self._settle(batch)
                if self._linger:
                    self._expected = min(len(batch) + len(self._waiting), self._limit)
        finally:
            self._task = None

    async def _wait_for_the_expected(self) -> None:
        self._all_came.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._linger):
                await self._all_came.wait()

    async def _settle(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await self._run([item for item, _ in batch])
            for (_, future), result in zip(batch, results, strict=True):
                if not future.done():
                    future.set_result(result)
        except Exception as error:
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)

"""Background loops that go on after a failure."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from vedette_runtime.errors import Unavailable

logger = structlog.get_logger()
# After an outage, hourly work is tried again this soon, and not an hour later.
_RETRY_SECONDS = 5


async def repeat(
    name: str,
    step: Callable[[], Awaitable[object]],
    seconds: float,
    wake: asyncio.Event | None = None,
) -> None:
    """Run `step` for ever: again at once if it returns True, else after a pause or when woken."""
    wake = wake or asyncio.Event()
    while True:
        wake.clear()
        pause = seconds
        try:
            if await step() is True:
                continue
        except Unavailable as error:
            logger.debug("background work waits", work=name, cause=str(error))
            await asyncio.sleep(min(seconds, 0.25))
            pause = min(seconds, _RETRY_SECONDS)
        except Exception:
            logger.exception("background work failed", work=name)
            await asyncio.sleep(1)
        with suppress(TimeoutError):
            async with asyncio.timeout(pause):
                await wake.wait()


async def cancel(tasks: list[asyncio.Task[None]]) -> None:
    """End tasks. A library that is timing out may swallow one cancellation, so it is repeated."""
    pending = set(tasks)
    while pending:
        for task in pending:
            task.cancel()
        _, pending = await asyncio.wait(pending, timeout=0.2)

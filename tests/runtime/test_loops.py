"""Background work outlives its own failures."""

import asyncio

from vedette_runtime.concurrency import loops
from vedette_runtime.errors import Unavailable


def test_hourly_work_that_meets_an_outage_is_tried_again_soon(monkeypatch):
    monkeypatch.setattr(loops, "_RETRY_SECONDS", 0)

    async def scenario():
        outages, done = [Unavailable("The database is away.")], asyncio.Event()

        async def step():
            if outages:
                raise outages.pop()
            done.set()

        task = asyncio.create_task(loops.repeat("hourly", step, 3600))
        async with asyncio.timeout(10):
            await done.wait()
        await loops.cancel([task])

    asyncio.run(scenario())

"""Sharing costly work, and the memory of what it builds, between organisations."""

import asyncio
import random
import weakref
from collections import Counter
from types import SimpleNamespace

import pytest

from vedette_runtime.concurrency.cache import Cache
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.errors import TooMany


def asker(tenant):
    return SimpleNamespace(tenant=tenant, wait_in=lambda queue: queue.enter(tenant))


def test_organisations_are_served_in_rotation_however_many_each_has_waiting():
    served = []

    async def work(queue, org):
        async with queue.place(org):
            served.append(org)
            await asyncio.sleep(0)

    async def scenario():
        queue = FairQueue("jobs", places=1, share=1)
        await asyncio.gather(*(work(queue, org) for org in "aaaaabbc"))

    asyncio.run(scenario())
    assert "".join(served) == "aabcabaa"


def test_only_the_organisation_whose_queue_is_full_is_turned_away():
    async def scenario():
        queue = FairQueue("jobs", places=2, share=1, waiting=1)
        await queue.enter("a")
        waiter = asyncio.create_task(queue.enter("a"))
        await asyncio.sleep(0)
        with pytest.raises(TooMany, match="Too many jobs"):
            await queue.enter("a")
        await queue.enter("b")
        assert not waiter.done()

    asyncio.run(scenario())


@pytest.mark.parametrize("seed", range(20))
def test_cancelling_at_any_moment_neither_loses_nor_adds_a_place(seed):
    dice, running, peaks = random.Random(seed), Counter(), []

    async def work(queue, org):
        async with queue.place(org):
            running[org] += 1
            peaks.append((running.total(), running[org]))
            try:
                for _ in range(dice.randrange(5)):
                    await asyncio.sleep(0)
            finally:
                running[org] -= 1

    async def scenario():
        queue = FairQueue("jobs", places=3, share=2)
        tasks = [asyncio.create_task(work(queue, dice.choice("aab"))) for _ in range(60)]
        for task in dice.sample(tasks, 30):
            await asyncio.sleep(0)
            task.cancel()
        _, unfinished = await asyncio.wait(tasks, timeout=5)
        assert (unfinished, queue.holders) == (set(), [])

    asyncio.run(scenario())
    assert [max(column) for column in zip(*peaks, strict=True)] == [3, 2]


def test_a_list_that_another_organisation_has_queued_is_built_at_once_and_only_once():
    builds = []

    async def scenario():
        release = asyncio.Event()

        async def build(key):
            builds.append(key)
            if key == "slow":
                await release.wait()
            return key

        cache, queue = Cache(build, lambda _: 0, 10), FairQueue("builds", places=2, share=1)
        slow, behind = (
            asyncio.create_task(cache.get(key, (asker("noisy"), queue))) for key in ("slow", "list")
        )
        await asyncio.sleep(0)
        slow.cancel()  # which must not free the place while the build runs
        assert await cache.get("list", (asker("quiet"), queue)) == "list"
        assert not behind.done()
        release.set()
        assert await behind == "list"

    asyncio.run(scenario())
    assert builds == ["slow", "list"]


def test_whoever_fills_the_cache_loses_its_own_entries():
    builds = []

    async def build(key):
        builds.append(key)
        return key

    async def scenario():
        cache = Cache(build, lambda _: 0, capacity=10, weigh=lambda size: size)
        queue = FairQueue("builds", places=2, share=1)
        for tenant, size in [("quiet", 3), *(("noisy", n) for n in (4, 5, 50, 6)), ("quiet", 3)]:
            await cache.get(size, (asker(tenant), queue))

    asyncio.run(scenario())
    assert builds == [3, 4, 5, 50, 6]


def test_an_outdated_value_is_freed_before_its_successor_is_built():
    built, alive_at_build = [], []

    async def build(key):
        alive_at_build.append([each() is not None for each in built])
        built.append(weakref.ref(value := set()))
        return value

    async def scenario():
        revision = 0
        cache = Cache(build, lambda _: revision, capacity=10)
        queued = asker("ours"), FairQueue("builds", places=1, share=1)
        await cache.get("list", queued)
        revision += 1
        await asyncio.gather(cache.get("list", queued), cache.get("list", queued))

    asyncio.run(scenario())
    assert alive_at_build == [[], [False]]

import asyncio
import gc
import weakref

import pytest

from vedette_runtime import collector
from vedette_runtime.collector import Collector


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(collector, "_YOUNG_SECONDS", 0)
    monkeypatch.setattr(collector, "_OLD_SECONDS", 0)
    thresholds = gc.get_threshold()
    yield
    gc.set_threshold(*thresholds)
    gc.unfreeze()


async def some_scans():
    for _ in range(4):
        await asyncio.sleep(0)


def test_objects_that_replace_others_do_not_pile_up_for_one_scan():
    async def run():
        Collector().start()
        streams = [[] for _ in range(20_000)]
        for start in range(0, len(streams), 1000):
            for index in range(start, start + 1000):
                streams[index] = []
            await asyncio.sleep(0)
        return len(gc.get_objects(0)) + len(gc.get_objects(1))

    assert asyncio.run(run()) < 3000


def test_old_garbage_waits_while_a_scan_would_be_slow_unless_memory_runs_away(monkeypatch):
    # Large enough that what other tests' servers allocate meanwhile makes no difference.
    monkeypatch.setattr(collector, "_QUICK", 50_000)
    monkeypatch.setattr(collector, "_TOO_MANY", 200_000)

    async def is_freed_after_growing_to(size, held):
        cycle = Cycle()
        await some_scans()
        held += [object() for _ in range(size - len(held))]
        watch, cycle = weakref.ref(cycle), None
        await some_scans()
        return watch() is None

    async def run():
        held = []
        Collector().start()
        sizes = (0, 100_000, 300_000, 450_000, 700_000)
        return [await is_freed_after_growing_to(size, held) for size in sizes]

    assert asyncio.run(run()) == [True, False, True, False, True]

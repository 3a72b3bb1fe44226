"""Long work lets the event loop go round, counted in its rounds and not in time."""

import asyncio
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

from vedette_runtime.concurrency.yielding import in_chunks
from vedette_runtime.limits.downloads import Downloads
from vedette_runtime.web.middleware import send_in_pieces


def work_by_round(*jobs):
    """Each job is given a function with which to note an amount of work."""
    done, rounds = Counter(), [0]

    async def run():
        work = asyncio.gather(*(job(lambda size: done.update({rounds[0]: size})) for job in jobs))
        while not work.done():
            rounds[0] += 1
            await asyncio.sleep(0)
        await work

    asyncio.run(run())
    return done.values()


def test_a_long_list_comes_whole_and_in_order_over_many_rounds():
    seen = []

    async def job(note):
        async for turn in in_chunks(list(range(5001))):
            seen.extend(turn)
            note(len(turn))

    assert max(work_by_round(job)) == 200
    assert seen == list(range(5001))


def test_a_crowd_of_large_replies_sends_little_in_any_round():
    async def job(note):
        async def send(message):  # like a socket that always has room
            note(len(message.get("body", b"")))

        call = SimpleNamespace(
            runtime=SimpleNamespace(downloads=Downloads()),
            tenant="",
            cut_off=None,
            unless_stalled=nullcontext,
        )
        await send_in_pieces(call, bytes(1_000_000), send)

    sent = work_by_round(*[job] * 100)
    assert sum(sent) == 100_000_000
    assert max(sent) <= 256 * 1024

import asyncio
from contextlib import suppress

from tests.support.backends import nats
from vedette_runtime.concurrency import loops
from vedette_runtime.events.bus import Bus


def test_the_connection_closes_even_if_a_duty_is_slow_to_end():
    async def stop_while_connected(url):
        bus, connected, released = Bus("intel", (url,)), asyncio.Future(), asyncio.Event()

        async def stubborn(client):
            connected.set_result(client)
            while not released.is_set():
                with suppress(asyncio.CancelledError):
                    await released.wait()

        bus.duties.append(stubborn)
        serving = asyncio.create_task(bus.serve_one_connection())
        client = await connected
        await loops.cancel([serving])
        released.set()
        return client.is_closed

    with nats() as server:
        assert asyncio.run(stop_while_connected(server.urls["intel"]))

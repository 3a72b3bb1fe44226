import asyncio
from contextlib import suppress

import pytest
from nats.aio.client import Client
from nats.aio.transport import TcpTransport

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


def test_a_close_is_finished_however_often_the_worker_is_cancelled(monkeypatch):
    close, finished = Client.close, []

    async def stop_while_connected(url):
        bus, connected = Bus("intel", (url,)), asyncio.Event()

        async def note_connected(client):
            connected.set()

        async def close_amid_cancellations(client):
            for _ in range(20):
                serving.cancel()
                await asyncio.sleep(0)
            await close(client)
            finished.append(client)

        monkeypatch.setattr(Client, "close", close_amid_cancellations)
        bus.duties.append(note_connected)
        serving = asyncio.create_task(bus.serve_one_connection())
        await connected.wait()
        await loops.cancel([serving])

    with nats() as server:
        asyncio.run(stop_while_connected(server.urls["intel"]))
    assert finished


def test_a_connection_that_broke_with_data_unsent_is_given_up(monkeypatch):
    async def reset(transport):
        transport.close()
        raise ConnectionResetError("Connection lost")

    async def break_while_sending(client):
        await client.publish("vedette.intel.events", b"")
        monkeypatch.setattr(TcpTransport, "drain", reset)
        with pytest.raises(ConnectionResetError):
            await client.close()  # as the client does itself, when a read fails
        broken.append(client)

    async def serve(bus):
        bus.duties.append(break_while_sending)
        await asyncio.wait_for(bus.serve_one_connection(), 60)
        return bus.state

    broken = []
    with nats() as server:
        assert asyncio.run(serve(Bus("intel", (server.urls["intel"],)))) == "disconnected"
    assert broken

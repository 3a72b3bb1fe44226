"""Fleet's stream with many readers, with a stalled one, and behind a proxy."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPResponse, IncompleteRead
from pathlib import Path
from unittest.mock import AsyncMock

import httpx
import pytest

from tests.support.api import Api, soon
from tests.support.backends import descendants, is_free, reserved_ports
from tests.support.samples import enrol
from tests.support.serving import many_open_files, serving
from tests.support.world import new_world
from vedette_fleet.delivery.stream import reader as stream_reader
from vedette_fleet.delivery.stream.wake_queue import WakeQueue
from vedette_schema.wire import EPOCH

pytestmark = pytest.mark.slow
STREAM = "/api/events/stream"
MIB = 1024 * 1024
SETTINGS = {
    "requests_per_minute": 100_000,
    "max_streams_per_credential": 5000,
    "database_connections": 5,
    "keepalive_seconds": 3600,  # a keepalive would push out what a buffer holds back
}
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    gzip on;
    gzip_types *;
    gzip_min_length 0;
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass http://127.0.0.1:{upstream}; }}
    }}
}}
"""


@pytest.fixture(scope="module")
def deployment(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    with new_world(cluster, folder, "fleet", with_bus=True, **SETTINGS) as world:
        world.stop("fleet")
        yield world


@contextmanager
def unread_stream(server):
    """An open stream that takes no thread, and is read only when the test asks."""
    with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
        headers = f"Host: test\r\nAuthorization: Bearer {server.api.token}\r\n"
        connection.sendall(f"GET {STREAM} HTTP/1.1\r\n{headers}\r\n".encode())
        with closing(HTTPResponse(connection)) as response:
            response.begin()
            assert response.status == 200
            yield response


@contextmanager
def unread_streams(server, count):
    with many_open_files(), ExitStack() as stack:
        yield [stack.enter_context(unread_stream(server)) for _ in range(count)]


@contextmanager
def through_nginx(program, server, folder):
    with reserved_ports() as port:
        (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=server.port))
        with (
            subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
        ):
            try:
                soon(lambda: nginx.poll() is not None or (folder / "nginx.pid").exists())
                assert not is_free(port)
                yield Api(client, server.api.token)
            finally:
                nginx.terminate()


def resident_bytes(server):
    pages = [Path(f"/proc/{pid}/statm").read_text() for pid in descendants(server.master.pid)]
    return sum(int(each.split()[1]) for each in pages) * os.sysconf("SC_PAGE_SIZE")


def test_a_stalled_reader_is_cut_off_costs_bounded_memory_and_holds_nobody_up(deployment, tmp_path):
    settings = {"workers": 1, "max_streams_per_credential": 2, "max_tags": 2048}
    with serving(deployment, "fleet", tmp_path, **settings) as server:
        api, agent, ids = server.api, enrol(server.api), []

        def send_mebibytes(count):
            for _ in range(count * 4):
                tags = [f"{len(ids)}-{number}".ljust(253, "x") for number in range(1024)]
                api.patch(agent.path, {"tags": tags})
                ids.append(healthy.next("agent_retagged", tags=tags).id)

        with api.stream() as healthy, unread_stream(server) as stalled:
            api.refused(429, "GET", STREAM)
            send_mebibytes(16)  # more than the sockets' buffers hold
            assert api.status("HEAD", STREAM) == 200, "the stalled reader still has its place"
            before = resident_bytes(server)
            send_mebibytes(24)
            assert resident_bytes(server) - before < 12 * MIB

            with pytest.raises(IncompleteRead) as cut:
                stalled.read()
            whole = re.findall(rb"id: (\d+)\nevent: agent_retagged\n.*\n\n", cut.value.partial)
            had = [int(number) for number in whole]
            with api.stream(had[-1]) as resumed:
                rest = [resumed.next("agent_retagged").id for _ in ids[len(had) :]]
            assert had + rest == ids


def keepalives_then_cut_off(monkeypatch, *, reading):
    """Whether a stream with no events is cut off, when its client reads or does not."""
    monkeypatch.setattr(stream_reader, "_STALL_SECONDS", -1)
    monkeypatch.setattr(stream_reader.store, "last_time", AsyncMock(return_value=EPOCH))
    cut_off = []

    async def follow():
        reader = stream_reader.Reader(None, None, frozenset(), None, lambda: cut_off.append(True))
        frames = reader.frames(None, 0, None)
        assert (await anext(frames)).startswith(b"event: connected")
        for _ in range(2):
            reader.keep_alive()
            if reading:
                assert await anext(frames) == b": keepalive\n\n"

    asyncio.run(follow())
    return cut_off


def test_a_stream_stuck_in_a_write_gives_up_its_place_with_no_further_events(monkeypatch):
    assert keepalives_then_cut_off(monkeypatch, reading=False) == [True]


def test_a_quiet_stream_is_not_taken_for_a_stalled_one(monkeypatch):
    assert keepalives_then_cut_off(monkeypatch, reading=True) == []


def test_other_work_gets_a_turn_while_thousands_of_readers_are_woken():
    async def wake_all():
        waker, sleepers = WakeQueue(), [asyncio.Future() for _ in range(5000)]
        for sleeper in sleepers:
            waker.wake(sleeper)
        sleepers.pop(1).cancel()  # its client has left
        await sleepers[0]
        assert not sleepers[-1].done()
        await asyncio.wait_for(asyncio.gather(*sleepers), 30)

    asyncio.run(wake_all())


def test_sigterm_ends_a_thousand_streams_properly(deployment, tmp_path):
    with (
        serving(deployment, "fleet", tmp_path, workers=2) as server,
        unread_streams(server, 1000) as streams,
    ):
        server.master.terminate()
        assert server.master.wait(60) == 0
        for stream in streams:
            assert stream.chunked  # so reading raises if the connection is cut and not ended
            assert stream.read().startswith(b"event: connected\n")
    assert not re.search("Killing|Traceback", server.log.read_text())


def test_two_thousand_streams_leave_a_pool_of_five_free_for_requests(deployment, tmp_path):
    with (
        serving(deployment, "fleet", tmp_path, workers=1) as server,
        unread_streams(server, 2000) as streams,
    ):
        agent = enrol(server.api)
        assert agent.api.post(f"{agent.path}/heartbeat", {})["status"] == "online"
        assert server.api.total("/api/agents", hostname=agent.hostname) == 1
        for stream in streams:
            assert b"event: agent_online\n" in iter(stream.readline, b"")


def test_connected_is_not_held_back_by_nginx_with_gzip(deployment, tmp_path):
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("nginx is not installed")
    with (
        serving(deployment, "fleet", tmp_path, workers=1) as server,
        through_nginx(program, server, tmp_path) as proxied,
        # A new client gets no resync, so nothing follows `connected`.
        proxied.with_headers(accept_encoding="gzip").stream(types="resync") as stream,
    ):
        assert stream.response.headers["content-encoding"] == "gzip"
        assert stream.connected["lastEventId"].isdigit()

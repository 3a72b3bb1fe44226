"""`serve`, as real processes."""

import json
import re
import socket
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.support.api import soon
from tests.support.backends import descendants, is_free, live_processes
from tests.support.samples import PASSWORD, fresh
from tests.support.serving import command, many_open_files, serving, worker_of

pytestmark = pytest.mark.slow


def test_a_port_that_another_server_holds_stops_the_start(world, tmp_path):
    with serving(world, "fleet", tmp_path) as first:
        environment = world.environment("fleet", port=first.port)
        second = subprocess.run(
            command("fleet"), env=environment, capture_output=True, text=True, timeout=90
        )
    assert second.returncode == 1
    assert "VEDETTE_PORT" in second.stderr
    assert "Traceback" not in second.stderr


def test_sigterm_ends_open_streams_without_killing_a_worker(world, tmp_path):
    with serving(world, "fleet", tmp_path) as server:
        headers = server.api.headers
        with server.api.client.stream("GET", "/api/events/stream", headers=headers) as stream:
            assert stream.status_code == 200
            server.master.terminate()
            stream.read()  # raises if the connection is cut and not ended
        assert server.master.wait(60) == 0
        assert "Killing" not in server.log.read_text()


def test_idle_connections_do_not_keep_others_out(world, tmp_path):
    with serving(world, "fleet", tmp_path) as server, many_open_files(), ExitStack() as stack:
        for _ in range(1200):
            idle = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 20))
            idle.sendall(b"GET /health HTTP/1.1\r\nHost: test\r\n\r\n")
            assert idle.recv(12) == b"HTTP/1.1 200"


def test_workers_end_with_a_killed_master(world, tmp_path):
    with serving(world, "fleet", tmp_path, workers=2) as server:
        workers = set(descendants(server.master.pid))
        assert len(workers) >= 2
        server.master.kill()
        soon(lambda: not workers & live_processes().keys(), 60)
        assert is_free(server.port)


def test_every_worker_shows_a_write_as_soon_as_it_is_answered(world, tmp_path):
    with serving(world, "intel", tmp_path, workers=2) as server:
        soon(lambda: len({worker_of(server.api.send("GET", "/health")) for _ in range(20)}) == 2)
        crossings = 0
        for value in (f"203.0.113.{number}" for number in range(1, 21)):
            threat = {"type": "ip", "value": value, "source": "test", "category": "scanner"}
            written = server.api.send("POST", "/api/threats", {"threats": [threat]})
            for _ in range(4):
                listed = server.api.send("GET", "/api/feeds/ip-blocklist")
                assert value in listed.text.split()
                crossings += worker_of(listed) != worker_of(written)
    assert crossings


def test_metrics_are_summed_over_the_workers(world, tmp_path):
    with serving(world, "fleet", tmp_path, workers=2) as server:
        workers = []

        def both_have_answered():
            workers.append(worker_of(server.api.send("GET", "/health")))
            return len(set(workers)) == 2

        soon(both_have_answered, 60)
        metrics = server.api.send("GET", "/metrics").text
    [count] = re.findall(r'vedette_requests_total\{.*"/health".*\} (\S+)', metrics)
    assert float(count) == len(workers)


def test_logs_are_json_with_request_ids_and_hold_no_secret(world, tmp_path):
    with serving(world, "account", tmp_path, log_level="debug") as server:
        api, stranger = server.api, server.api.using(None)
        form = {"email": f"{fresh()}@example.com", "name": "Test", "password": PASSWORD}
        session = stranger.post("/api/auth/register", form)["token"]
        stranger.refused(401, "POST", "/api/auth/login", form | {"password": f"{PASSWORD}!"})
        key = api.post("/api/keys", {"name": "test", "role": "feed"})["key"]
        request_id = api.using(session).send("GET", "/health", key=key).headers["x-request-id"]
        server.master.terminate()
        server.master.wait(60)
    text = server.log.read_text()
    assert request_id in [json.loads(line).get("requestId") for line in text.splitlines()]
    addresses = [world.databases["account"], world.bus.urls["account"]]
    for secret in [PASSWORD, session, key, world.token, *(urlsplit(a).password for a in addresses)]:
        assert secret not in text


def test_a_slow_download_outlives_the_worker(make_world, tmp_path):
    world = make_world("intel")
    with serving(world, "intel", tmp_path) as server:
        urls = [f"http://slow.example/{number}/{'a' * 4000}" for number in range(150)]
        server.api.post("/api/import", "\n".join(urls))
        path = "/api/feeds/url-blocklist"
        soon(lambda: urls[-1] in server.api.send("GET", path).text)
        with closing(HTTPConnection("127.0.0.1", server.port, timeout=20)) as reader:
            reader.request("GET", path)
            response = reader.getresponse()
            server.master.terminate()
            server.master.wait(60)
            assert set(urls) <= set(response.read().decode().splitlines())

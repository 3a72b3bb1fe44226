"""`serve` waits for a database that is away, and for no other."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import httpx
import psycopg
import pytest

from tests.support import backends
from tests.support.api import soon
from tests.support.backends import reserved_ports
from tests.support.serving import command
from tests.support.world import variables
from vedette_local.child import Child


@contextmanager
def waiting(url, folder):
    with reserved_ports() as port:
        environment = variables({"database_url": url, "port": port, "TMPDIR": folder})
        child = Child("fleet", command("fleet"), folder, environment)
        try:
            child.start()
            child.wait_until(lambda: "waiting for the database" in child.output())
            yield child, port
        finally:
            child.stop()


def is_ready(port):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/ready", trust_env=False).is_success
    return False


def test_serve_waits_for_the_database_and_then_serves(tmp_path):
    with backends.postgres() as cluster:
        url = cluster.create_database()["fleet"]
        cluster.stop()
        with waiting(url, tmp_path) as (child, port):
            cluster.start()
            child.wait_until(lambda: is_ready(port))
            assert cluster.server.passwords["fleet"] not in child.output()


def test_sigterm_ends_the_wait_cleanly(tmp_path):
    with (
        reserved_ports() as unused,
        waiting(f"postgresql://role@127.0.0.1:{unused}/none", tmp_path) as (child, _),
    ):
        os.kill(child.pid, signal.SIGTERM)
        soon(lambda: not child.running)
        assert "exited with status 0" in child.describe_exit()


@pytest.mark.parametrize("fault", ["password", "schema"])
def test_a_database_that_refuses_stops_the_start(cluster, fault):
    url = cluster.create_database()["fleet"]
    if fault == "password":
        url = url.replace("@", "hunter2@")
    else:
        with psycopg.connect(url) as connection:
            connection.execute("DROP SCHEMA fleet")
    environment = variables({"database_url": url})
    ended = subprocess.run(
        command("fleet"), env=environment, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 1
    assert "VEDETTE_DATABASE_URL" in ended.stderr
    assert fault in ended.stderr
    assert "hunter2" not in ended.stdout + ended.stderr

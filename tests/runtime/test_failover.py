"""An address that names a primary and its synchronous standby."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

from tests.runtime.probe import probe_world
from tests.runtime.test_commands import _keep_the_logging_of_this_process, run  # noqa: F401
from tests.runtime.test_waiting import is_ready, waiting
from tests.support import backends
from tests.support.api import soon
from tests.support.samples import brute_force, enrol, fresh_ip
from tests.support.standby import Standby, administer, naming
from tests.support.world import new_world, variables
from vedette_local.topology import LOOPBACK
from vedette_runtime.cli.context import transact
from vedette_runtime.db.startup import migrate_when_up


@contextmanager
def replicated(folder):
    with backends.bare_postgres(None) as primary, backends.reserved_ports() as port:
        backends.create_roles(primary.server)
        standby = Standby(primary.programs, primary.server, port, folder / "standby", folder)
        try:
            standby.start()
            yield primary, standby
        finally:
            standby.child.stop()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with replicated(tmp_path_factory.mktemp("pair")) as pair:
        yield pair


@pytest.fixture
def silent():
    """A port that takes connections and never answers, as that of a frozen server does."""
    with socket.create_server((LOOPBACK, 0)) as listener:
        listener.setblocking(False)
        yield listener


def database_on_both(primary, standby):
    url = primary.create_database()["fleet"]
    names = "SELECT datname FROM pg_database ORDER BY 1"
    soon(lambda: administer(standby.server, names) == administer(primary.server, names))
    return url


def test_commands_pass_over_a_standby(pair):
    primary, standby = pair
    url = naming(database_on_both(*pair), standby.server.port, primary.server.port)
    environment = variables({"database_url": url})
    assert "Applied runtime/0001_runtime.sql" in run("fleet", environment, "migrate")
    run("fleet", environment, "keys", "create", "--name", "replicated", "--role", "feed")
    assert "replicated" in run("fleet", environment, "keys", "list")


def test_a_command_that_finds_no_primary_says_what_each_server_did(pair):
    primary, standby = pair
    with backends.reserved_ports() as unused:
        url = naming(database_on_both(*pair), unused, standby.server.port)
        output = run("fleet", variables({"database_url": url}), "migrate", status=1)
    assert "Connection refused" in output
    assert "read-only" in output
    assert primary.server.passwords["fleet"] not in output


@pytest.mark.slow
def test_a_wrong_password_is_not_waited_for_because_another_server_is_silent(pair, silent):
    primary, _ = pair
    url = naming(primary.create_database()["fleet"], primary.server.port, silent.getsockname()[1])
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        migrate_when_up(url.replace("@", "wrong@"), "fleet")


def test_the_pool_does_not_try_a_silent_server_that_was_passed_over(pair, silent):
    primary, _ = pair
    direct = primary.create_database(["fleet"])["fleet"]
    url = naming(direct, silent.getsockname()[1], primary.server.port)
    port = asyncio.run(transact(url, "fleet", lambda tx: tx.value("SELECT inet_server_port()")))
    assert port == primary.server.port
    silent.accept()[0].close()
    with pytest.raises(BlockingIOError):
        silent.accept()


def test_a_write_is_not_acknowledged_until_the_standby_has_it(pair, tmp_path):
    primary, standby = pair
    waiters = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

    def cancel_waits_until(answer):
        administer(primary.server, f"SELECT pg_cancel_backend(pid) {waiters}")
        return answer.done()

    with probe_world(primary, tmp_path) as world, ThreadPoolExecutor() as threads:
        client = world.workers["fleet"][0].client
        headers = {"Authorization": f"Bearer {world.token}", "Idempotency-Key": "once"}

        def write():
            return client.post("/notes", json={"name": "note"}, headers=headers)

        standby.child.stop()
        try:
            # The retry finds the first one's result, which only the primary has.
            for _ in range(2):
                answer = threads.submit(write)
                soon(lambda answer=answer: cancel_waits_until(answer))
                assert answer.result().status_code == 503
                assert "standby" in answer.result().text
        finally:
            standby.start()
        assert write().is_success
        assert world.sql("fleet", "SELECT count(*) FROM audit WHERE resource = 'notes'") == [(1,)]


def test_a_repeated_event_is_not_acknowledged_until_the_standby_has_the_first(pair, tmp_path):
    primary, standby = pair
    cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

    def cancel_waits_until(answer):
        administer(primary.server, cancel)
        return answer.done()

    with new_world(primary, tmp_path, "fleet") as world, ThreadPoolExecutor() as threads:
        agent = enrol(world.fleet)
        batch = {"events": [brute_force(fresh_ip(), eventId="once")]}
        standby.child.stop()
        try:
            for _ in range(2):
                answer = threads.submit(agent.api.send, "POST", f"{agent.path}/events", batch)
                soon(lambda answer=answer: cancel_waits_until(answer))
                assert answer.result().status_code == 503
                assert world.sql("fleet", "SELECT count(*) FROM threats") == [(1,)]
        finally:
            standby.start()
        assert agent.api.send("POST", f"{agent.path}/events", batch).is_success


@pytest.mark.slow
def test_serve_waits_for_a_promotion(tmp_path):
    with replicated(tmp_path) as (primary, standby):
        url = naming(database_on_both(primary, standby), primary.server.port, standby.server.port)
        primary.stop()
        with waiting(url, tmp_path) as (child, port):
            assert "read-only" in child.output()
            standby.promote()
            child.wait_until(lambda: is_ready(port))

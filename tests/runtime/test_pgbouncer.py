"""The commands and a running service, behind a real PgBouncer."""

import subprocess
from functools import partial

import psycopg
import pytest
from structlog.testing import capture_logs

from tests.runtime.probe import probe_service, probe_world
from tests.runtime.test_commands import _keep_the_logging_of_this_process, run  # noqa: F401
from tests.runtime.test_waiting import is_ready, waiting
from tests.support import backends
from tests.support.api import soon
from tests.support.pgbouncer import pgbouncer
from tests.support.samples import enrol, together
from tests.support.serving import command
from tests.support.world import variables

NOTE = {"name": "note"}


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    with probe_world(cluster, tmp_path_factory.mktemp("pooled")) as world:
        world.stop()
        yield world


@pytest.fixture
def start(world):
    """Starts the only worker, behind a pooler."""
    yield lambda pooler: world.start(
        "fleet", probe_service(), database_url=pooler.url(world.databases["fleet"])
    )
    world.stop()


def test_every_command_works_in_session_mode(cluster):
    direct = cluster.create_database()["fleet"]
    with pgbouncer(cluster.server) as pooler:
        environment = variables({"database_url": pooler.url(direct)})
        assert "migrations wait" in run("fleet", environment, "check")
        assert "Applied runtime/0001_runtime.sql" in run("fleet", environment, "migrate")
        assert "up to date" in run("fleet", environment, "check")
        run("fleet", environment, "keys", "create", "--name", "pooled", "--role", "feed")
        assert "pooled" in run("fleet", environment, "keys", "list")
        assert run("fleet", environment, "parked", "list") == ""


@pytest.mark.slow
def test_an_import_reaches_an_agent_with_all_three_services_behind_it(cluster, make_world):
    world = make_world()
    world.stop()
    with pgbouncer(cluster.server) as pooler:
        for name, url in world.databases.items():
            world.start(name, database_url=pooler.url(url))
        agent = enrol(world.fleet)
        analyst = world.intel.using(world.key("analyst"))
        soon(lambda: analyst.get("/api/iocs") == [])
        analyst.post("/api/import", "203.0.113.7\n", source="feed")
        update = partial(agent.api.get, "/api/feeds/agent-update")
        soon(lambda: update()["iocs"]["ipBlocklist"] == ["203.0.113.7"])
        world.stop()


@pytest.mark.parametrize("reset", ["DISCARD ALL", ""])
def test_sessions_that_others_have_used_serve_with_our_settings(cluster, world, start, reset):
    async def settings(tx):
        names = ("search_path", "statement_timeout", "enable_seqscan", "TimeZone")
        return [await tx.value(f"SHOW {name}") for name in names]

    with pgbouncer(cluster.server, server_reset_query=reset) as pooler:
        for _ in range(2):
            api = start(pooler)
            together(*[lambda api=api: api.post("/notes", NOTE)] * 30)
            assert world.transact("fleet", settings) == ["fleet", "1min", "off", "UTC"]
            world.stop()


@pytest.mark.parametrize("in_turn", [0, 1])
@pytest.mark.parametrize("mode", ["transaction", "statement"])
def test_another_mode_is_named_and_refused(cluster, world, mode, in_turn):
    with pgbouncer(cluster.server, pool_mode=mode, server_round_robin=in_turn) as pooler:
        url = pooler.url(world.databases["fleet"])
        # Have it open several sessions, as a pooler in use has.
        together(*[lambda: pause(url)] * 4)
        for verb in (["check"], ["migrate"], ["keys", "list"]):
            output = run("fleet", variables({"database_url": url}), *verb, status=1)
            assert f"in {mode} mode" in output
            assert "pool_mode = session" in output


def pause(url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SELECT pg_sleep(0.1)")


@pytest.mark.slow
def test_serve_does_not_start_in_transaction_mode(cluster, world):
    with pgbouncer(cluster.server, pool_mode="transaction") as pooler:
        environment = variables({"database_url": pooler.url(world.databases["fleet"])})
        ended = subprocess.run(
            command("fleet"), env=environment, capture_output=True, text=True, timeout=120
        )
    assert ended.returncode == 1
    assert "in transaction mode" in ended.stderr


def test_a_service_is_unavailable_while_the_mode_is_changed_under_it(cluster, start):
    with pgbouncer(cluster.server) as pooler, capture_logs() as logs:
        api = start(pooler)
        api.post("/notes", NOTE)
        pooler.configure(pool_mode="transaction")

        def noticed():
            api.send("GET", "/api/audit-log")  # sessions change hands only as they are used
            return any("in transaction mode" in line.get("cause", "") for line in logs)

        soon(noticed)
        api.refused(503, "POST", "/notes", NOTE)
        api.refused(503, "GET", "/ready")
        pooler.configure(pool_mode="session")
        soon(lambda: api.post("/notes", NOTE))


@pytest.mark.slow
@pytest.mark.parametrize("met_before", [False, True])
def test_serve_waits_for_a_database_that_is_away_behind_the_pooler(tmp_path, met_before):
    hasty = {"server_login_retry": 1, "query_wait_timeout": 1}
    with backends.postgres() as cluster, pgbouncer(cluster.server, **hasty) as pooler:
        url = pooler.url(cluster.create_database()["fleet"])
        if met_before:
            pause(url)
        cluster.stop()
        with waiting(url, tmp_path) as (child, port):
            for _ in range(4):
                with pytest.raises(psycopg.OperationalError):
                    pause(f"{url}?connect_timeout=2")
            cluster.start()
            child.wait_until(lambda: is_ready(port))

"""The commands that every service has."""

import gc
import importlib

import psycopg
import pytest
from click.testing import CliRunner
from structlog.testing import capture_logs

from tests.runtime.probe import Noted, probe_service
from tests.support.api import soon
from tests.support.world import SERVICES, variables
from vedette_runtime import __version__
from vedette_runtime.events.replica import Replica
from vedette_runtime.telemetry import logs
from vedette_schema.events import Event


@pytest.fixture(autouse=True)
def _keep_the_logging_of_this_process(monkeypatch):
    monkeypatch.setattr(logs, "configure", lambda *_: None)


def run(name, environment, *arguments, status=0):
    main = importlib.import_module(f"vedette_{name}.cli").main
    with capture_logs():
        result = CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output.strip()


@pytest.mark.parametrize("name", SERVICES)
def test_the_version_needs_no_settings(name):
    assert run(name, {}, "--version") == f"vedette-{name}, version {__version__}"


def test_a_key_is_made_listed_without_its_secret_and_revoked(probe):
    environment = probe.environment("fleet")
    token = run("fleet", environment, "keys", "create", "--name", "by hand", "--role", "admin")
    api = probe.fleet.using(token)
    assert api.get("/api/audit-log")[0]["actor"] == "command line"
    listing = run("fleet", environment, "keys", "list")
    assert token not in listing
    [key_id] = [line.split()[0] for line in listing.splitlines() if line.endswith("by hand")]
    run("fleet", environment, "keys", "revoke", key_id)
    soon(lambda: api.refused(401, "GET", "/api/audit-log"))
    assert "no key with that id" in run("fleet", environment, "keys", "revoke", key_id, status=1)


@pytest.mark.parametrize(("option", "value"), [("--name", "a\nb"), ("--org", "")])
def test_a_key_needs_names_that_the_api_would_take(probe, option, value):
    arguments = ["keys", "create", "--role", "feed", "--name", "fine", option, value]
    assert option in run("fleet", probe.environment("fleet"), *arguments, status=2)


def test_a_key_from_accounts_command_works_everywhere(world):
    arguments = ["keys", "create", "--name", "shared", "--role", "viewer"]
    token = run("account", world.environment("account"), *arguments)
    world.fleet.using(token).get("/api/agents")


def test_migrate_and_check_agree_and_refuse_a_newer_schema(cluster):
    url = cluster.create_database()["fleet"]
    environment = variables({"database_url": url})
    assert "migrations wait" in run("fleet", environment, "check")
    assert "Applied runtime/0001_runtime.sql" in run("fleet", environment, "migrate")
    assert run("fleet", environment, "migrate") == "Nothing to apply."
    assert "up to date" in run("fleet", environment, "check")
    with psycopg.connect(url) as connection:
        connection.execute("INSERT INTO fleet.migrations VALUES ('fleet/9999_future.sql')")
    for verb in ["check", "migrate", "serve"]:
        assert "fleet/9999_future.sql" in run("fleet", environment, verb, status=1)


def test_check_names_what_is_wrong_and_no_password(world):
    good = world.environment("fleet")
    assert "bus: connected" in run("fleet", good, "check")
    database, bus = good["VEDETTE_DATABASE_URL"], good["VEDETTE_NATS_URL"]
    for name, value in [
        ("VEDETTE_PORT", "0"),
        ("VEDETTE_DATABASE_URL", "hunter2"),
        ("VEDETTE_DATABASE_URL", database.replace("@", "hunter2@")),
        ("VEDETTE_NATS_URL", bus.replace("@", "hunter2@")),
    ]:
        output = run("fleet", good | {name: value}, "check", status=1)
        assert name in output
        assert "hunter2" not in output
    gc.collect()  # a socket left open fails this test, and not a later one


class Novelty(Event):
    NAME = "from_a_later_release"
    name: str


class Notes(Replica):
    OWNER, EVENTS, REPLAYS = "intel", (Noted,), True
    poison = "bad"

    async def apply(self, tx, events):
        for event in events:
            if event.name == self.poison:
                raise RuntimeError("cannot digest it")
            tx.count("notes", event.name)

    async def clear(self, tx):
        raise AssertionError("no snapshot is needed")


def test_a_failing_event_is_parked_and_retried_and_an_unknown_one_is_passed_over(make_world):
    world, notes = make_world("intel", with_bus=True), Notes()
    fleet = world.start("fleet", probe_service(lambda runtime, _: runtime.follow(notes)))
    environment = world.environment("fleet")

    async def emit(tx):
        for event in [Noted("before"), Novelty("new"), Noted("bad"), Noted("after")]:
            tx.emit(event)

    def applied():
        return dict(world.sql("fleet", "SELECT key, value FROM counters WHERE name = 'notes'"))

    world.transact("intel", emit)
    soon(lambda: applied() == {"before": 1, "after": 1})
    followers = fleet.using(None).get("/ready")["followers"]
    assert {each["owner"]: each["parked"] for each in followers} == {"account": 0, "intel": 1}
    parked_id, _, owner, kind, error = run("fleet", environment, "parked", "list").split("\t")
    assert (owner, kind, error) == ("intel", "noted", "RuntimeError('cannot digest it')")
    notes.poison = None
    assert run("fleet", environment, "parked", "retry", parked_id) == "1 marked for a retry."
    soon(lambda: applied() == {"before": 1, "bad": 1, "after": 1})
    assert run("fleet", environment, "parked", "list") == ""

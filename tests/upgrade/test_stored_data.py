import psycopg
import pytest

from tests.support import backends
from tests.support.histories import opened
from tests.support.people import LOGIN, ME, code
from tests.support.samples import PASSWORD, submit, threat
from tests.support.world import SERVICES, World
from tests.upgrade import dumps
from vedette_runtime.db.migrations import migrate


def test_the_newest_dump_has_every_migration_and_none_was_edited():
    present = dumps.migration_digests()
    for file in dumps.versions():
        assert dumps.load(file)["migrations"].items() <= present.items(), "add a migration instead"
    newest = dumps.load(dumps.versions()[-1])["migrations"]
    assert newest.keys() == present.keys(), "run `.venv/bin/python -m tests.upgrade.dumps`"


def as_then(now, then):
    """The answer without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


@pytest.fixture(params=dumps.versions(), ids=lambda file: file.name[:4])
def reopened(request, cluster, tmp_path):
    version = dumps.load(request.param)
    with backends.nats() as bus:
        world = World(cluster, bus, tmp_path, dumps.SETTINGS)
        world.token = version["credentials"]["operator"]
        world.clock.advance(seconds=version["at"] - world.clock.seconds())
        try:
            for name in SERVICES:
                with psycopg.connect(world.databases[name]) as connection:
                    connection.execute(version["sql"][name])
                world.start(name)
            yield world, version
        finally:
            world.stop()


@pytest.mark.slow
def test_an_earlier_database_gives_the_same_answers_and_goes_on(reopened):
    world, version = reopened
    world.settle()
    for name, answers in version["answers"].items():
        for path, then in answers.items():
            assert then, f"{path} was empty, which shows nothing"
            now = as_then(getattr(world, name).get(f"/api/{path}"), then)
            if path == "feeds/iocs":
                cursor = then.pop("nextCursor")
                at, after, kind, _, entry = opened(cursor)
                assert opened(now.pop("nextCursor")) == [at, after, kind, 0, entry]
            assert now == then, path
    assert world.intel.blocklist() == version["blocklist"]

    member, agent = version["credentials"]["member"], version["credentials"]["agent"]
    assert world.account.using(member["session"]).get(ME)["email"] == member["email"]
    form = {"email": member["email"], "password": PASSWORD}
    world.account.using(None).post(LOGIN, form | {"totpCode": code(world, member["totp"], 1)})
    assert submit(world.intel, threat("203.0.113.5"), threat("203.0.113.6"))["new"] == 1
    news = world.intel.get("/api/feeds/iocs", cursor=cursor)["iocs"]
    assert {each["value"] for each in news} == {"203.0.113.5", "203.0.113.6"}
    world.settle()
    fleet = world.fleet.using(agent["key"])
    fleet.post(f"{agent['path']}/heartbeat")
    assert {"203.0.113.5", "198.51.100.20"} <= set(
        fleet.get("/api/feeds/agent-update")["iocs"]["ipBlocklist"]
    )


@pytest.mark.parametrize(("service", "table"), [("fleet", "threats"), ("intel", "sightings")])
def test_a_table_becomes_a_partition_without_being_rewritten(cluster, service, table):
    url = cluster.create_database()[service]
    files = f"SELECT pg_relation_filenode(tableoid), count(*) FROM {service}.{table} GROUP BY 1"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(dumps.load(dumps.versions()[0])["sql"][service])
        [before] = connection.execute(files).fetchall()
        migrate(url, service)
        assert connection.execute(files).fetchall() == [before]

"""Channels' and subscriptions' secrets: never readable, whatever happens to the key."""

import importlib
from types import SimpleNamespace

import psycopg
import pytest
from click.testing import CliRunner
from standardwebhooks import Webhook
from structlog.testing import capture_logs

from tests.support import sources
from tests.support.api import soon
from tests.support.receivers import receiving
from tests.support.samples import brute_force, enrol, fresh, fresh_ip, report
from tests.support.world import World
from vedette_runtime.db import migrations
from vedette_runtime.telemetry import logs

OLD, NEW = "o" * 32, "n" * 32
SIGNING = "whsec_c2VzYW1lIHNlc2FtZSBzZXNhbWUgc2VzYW1l"


class Channels:
    service, path = "fleet", "/api/channels"
    settings = (("channel_private_ranges", "127.0.0.1"),)

    def __init__(self, server):
        self.server, self.secret = server, SIGNING
        self.url = f"{server.url}/sesame?token=sesame"

    def form(self):
        return {"name": fresh(), "url": self.url, "events": ["threats_reported"]}

    def create(self, api):
        made = api.post(self.path, self.form())
        self.id, self.secret = made["id"], made["secret"]

    def store_as_released(self, connection):
        self.id = "channel_earlier"
        connection.execute(
            """INSERT INTO channels VALUES (%s, 'default', 'earlier', 'webhook', '',
                   '{threats_reported}', now(), %s, %s, 0)""",
            [self.id, self.url, self.secret],
        )

    def use(self, api):
        """The error of one more delivery, if it has one."""
        log = f"{self.path}/{self.id}/deliveries"
        before = api.total(log)
        report(enrol(api), brute_force(fresh_ip()))
        soon(lambda: api.total(log) > before)
        soon(lambda: bool((last := api.get(log)[0])["error"] or last["status"] == "delivered"))
        return api.get(log)[0]["error"]

    def assert_works(self, api):
        assert self.use(api) is None
        last = self.server.got[-1]
        assert last.path == "/sesame?token=sesame"
        Webhook(self.secret).verify(last.body, last.headers)


class Subscriptions:
    service, path, settings = "intel", sources.PATH, ()

    def __init__(self, server):
        self.server, self.secret = server, "open sesame"
        self.url = server.url.replace("//", "//user:sesame@") + "?key=sesame"

    def form(self):
        return {"url": self.url, "header": {"name": "Auth-Key", "value": self.secret}}

    def create(self, api):
        self.id = sources.settled(api, api.post(self.path, self.form()))["id"]

    def store_as_released(self, connection):
        self.id = "sub_earlier"
        connection.execute(
            """INSERT INTO subscriptions VALUES (%s, 'default', %s, '{"source": "earlier"}',
                   'Auth-Key', %s, 60, now(), now() + interval '1 hour')""",
            [self.id, self.url, self.secret],
        )

    def use(self, api):
        return sources.refresh(api, {"id": self.id})["error"]

    def assert_works(self, api):
        assert self.use(api) is None
        headers, _ = self.server.seen[-1]
        assert headers["Auth-Key"] == self.secret
        assert headers["Authorization"] == "Basic dXNlcjpzZXNhbWU="
        assert [each["url"] for each in api.get(self.path)] == [
            self.url.replace(":sesame@", ":***@")
        ]


@pytest.fixture(params=[Channels, Subscriptions], ids=lambda kind: kind.service)
def case(request, cluster, tmp_path, monkeypatch):
    """A service that has never started, and a server of the test's own for it to call."""
    monkeypatch.setattr(logs, "configure", lambda *_: None)
    kind = request.param
    with receiving() if kind is Channels else sources.serving(sources.listing(1)) as server:
        world = World(cluster, None, tmp_path, dict(kind.settings))
        try:
            yield SimpleNamespace(world=world, thing=kind(server), name=kind.service)
        finally:
            world.stop()
            cluster.drop_database(world.databases)


def start(case, **settings):
    case.world.stop()
    return case.world.start(case.name, **settings)


def run(case, *arguments, status=0, **settings):
    main = importlib.import_module(f"vedette_{case.name}.cli").main
    with capture_logs():
        result = CliRunner().invoke(
            main, arguments, env=case.world.environment(case.name, **settings)
        )
    assert result.exit_code == status, result.output
    return result.output


def is_readable(case):
    """In any table, so in the audit log, the events, errors and idempotency records too."""
    world, name = case.world, case.name
    tables = world.sql(name, "SELECT tablename FROM pg_tables WHERE schemaname = %s", name)
    every = " UNION ALL ".join(f'SELECT t::text FROM "{table}" t' for (table,) in tables)
    text = str(world.sql(name, every))
    assert case.thing.id in text
    words = ("sesame", case.thing.secret)
    return any(form in text for word in words for form in (word, word.encode().hex()))


def test_secrets_are_unreadable_and_survive_a_rotation(case):
    thing, api = case.thing, start(case, secret_key=OLD)
    case.world.grant_operator(case.name)
    thing.create(api.with_headers(Idempotency_Key="once"))
    thing.assert_works(api)

    api = start(case, secret_key=NEW)
    assert "VEDETTE_OLD_SECRET_KEYS" in thing.use(api)
    assert api.total(thing.path) == 1
    assert thing.id in run(case, "check", status=1, secret_key=NEW)
    assert thing.id in run(case, "rotate-secrets", status=1, secret_key=NEW)

    assert "Encrypted 2" in run(case, "rotate-secrets", secret_key=NEW, old_secret_keys=OLD)
    thing.assert_works(api)
    run(case, "check", secret_key=NEW)
    assert not is_readable(case)


def test_an_upgrade_goes_on_without_a_key_and_encrypts_once_it_has_one(case, monkeypatch):
    thing, url, scripts = case.thing, case.world.databases[case.name], migrations.known(case.name)
    first = next(name for name in scripts if "_encrypted_" in name)
    earlier = dict(list(scripts.items())[: list(scripts).index(first)])
    with monkeypatch.context() as released:
        released.setattr(migrations, "known", lambda _: earlier)
        migrations.migrate(url, case.name)
    with psycopg.connect(url, options=f"-c search_path={case.name}") as connection:
        thing.store_as_released(connection)

    api = start(case, secret_key="")
    case.world.grant_operator(case.name)
    thing.assert_works(api)
    assert is_readable(case)
    assert "VEDETTE_SECRET_KEY" in api.refused(409, "POST", thing.path, thing.form())["error"]
    assert "not encrypted" in run(case, "check", status=1, secret_key="")

    api = start(case, secret_key=NEW)
    soon(lambda: not is_readable(case))
    thing.assert_works(api)

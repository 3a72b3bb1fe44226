"""The services in this process, each on a real port, with one clock that a test can advance."""

import asyncio
import importlib
import secrets
import socket
import threading
from collections import namedtuple
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta

import httpx
import psycopg
from granian.constants import Interfaces
from granian.server.embed import Server

from tests.support.api import Api, soon, soon_passes
from tests.support.apps import LentApp
from tests.support.backends import nats
from tests.support.clock import MovableClock
from vedette_runtime.access import tokens
from vedette_runtime.db.migrations import migrate
from vedette_runtime.settings import load
from vedette_runtime.web.middleware import Conventions

_Revision = namedtuple("_Revision", "name at")
SERVICES = ("account", "intel", "fleet")
DEFAULTS = {
    "signup": "open",
    "signups_per_hour": 0,
    "secret_key": "a-secret-that-only-the-tests-use-and-long-enough",
    "evidence_key": "another-secret-that-only-the-tests-use",
    "community": "open",
    "drain_seconds": 0,
    "trusted_proxies": "127.0.0.1",
    "database_connections": 5,
    "account_silence_seconds": 10**10,  # tests let years pass in an instant
    "session_idle_seconds": 10**9,
}


def service_named(name):
    return importlib.import_module(f"vedette_{name}.app").service


def variables(settings):
    """Settings by the name of their field; one in capitals is taken as it is."""
    return {
        name if name.isupper() else f"VEDETTE_{name.upper()}": str(value)
        for name, value in settings.items()
    }


class Worker:
    """One worker of a service, on an event loop of its own."""

    def __init__(self, service, environment, clock):
        # Bound and not listening, it keeps the port from other tests, but not from the server.
        self._claim = socket.socket()
        self._claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._claim.bind(("127.0.0.1", 0))
        self.port = self._claim.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        # Plain HTTP, so it need not load the certificates, which is slow.
        self.client = httpx.Client(base_url=self.url, trust_env=False, timeout=60, verify=False)
        self.runtime = service.assemble(load(service.settings, environment), clock)
        self._lent = LentApp(service, self.runtime)
        self._app = Conventions(self._lent.app, self.runtime)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()
        soon(self._answers)

    async def _serve(self):
        self._loop = asyncio.get_running_loop()
        self._server = Server(
            self._app,
            port=self.port,
            interface=Interfaces.ASGI,
            backpressure=8192,
            log_enabled=False,
        )
        await self._server.serve()

    def _answers(self):
        try:
            return self.client.get("/health").is_success
        except httpx.TransportError:
            return False

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def stop(self):
        self.client.close()
        self._loop.call_soon_threadsafe(self.runtime.stop_soon)
        self._loop.call_soon_threadsafe(self._server.stop)
        self._thread.join(30)
        self._claim.close()
        assert not self._thread.is_alive()
        self._lent.give_back()


class World:
    """`world.intel` and the others call a service's first worker, as an operator."""

    def __init__(self, postgres, bus, folder, settings, migrated=()):
        self.bus = bus
        self.clock = MovableClock()
        self.databases = postgres.create_database(migrated)
        self.mail = folder / "mail"
        self.workers = {name: [] for name in SERVICES}
        self._settings = DEFAULTS | {"mail_dir": self.mail} | settings
        self._idle_connections = {name: [] for name in SERVICES}
        self._randomness = secrets.token_bytes(32)
        self.token = tokens.new_token("key", self._randomness)

    def __getattr__(self, name):
        if name not in SERVICES:
            raise AttributeError(name)
        return Api(self.workers[name][0].client, self.token)

    def environment(self, name, **settings):
        wiring = {"database_url": self.databases[name]}
        wiring |= {"nats_url": self.bus.urls[name]} if self.bus else {}
        return variables(self._settings | wiring | settings)

    def start(self, name, service=None, **settings):
        """Start one more worker, and return it as the operator sees it."""
        migrate(self.databases[name], name)
        environment = self.environment(name, **settings)
        worker = Worker(service or service_named(name), environment, self.clock)
        self.workers[name].append(worker)
        return Api(worker.client, self.token)

    def stop(self, *names):
        for name in names or SERVICES:
            while self.workers[name]:
                self.workers[name].pop().stop()
            while self._idle_connections[name]:
                self._idle_connections[name].pop().close()

    def runtime(self, name):
        return self.workers[name][0].runtime

    def transact(self, name, work):
        async def run():
            async with self.runtime(name).db.transaction() as tx:
                return await work(tx)

        return self.workers[name][0].run(run())

    def grant_operator(self, name):
        _, key = tokens.mint(
            "key",
            org_id="default",
            role="operator",
            name="tests",
            now=self.clock.now(),
            randomness=self._randomness,
        )
        self.transact(name, lambda tx: service_named(name).keys.grant(tx, key))

    def sql(self, name, query, *params):
        connection = self._connection(name)
        try:
            cursor = connection.execute(query, params or None, prepare=False)
            return cursor.fetchall() if cursor.description else cursor.rowcount
        finally:
            self._idle_connections[name].append(connection)

    def _connection(self, name):
        """Tests poll with `sql`, and a new connection costs far more than their queries."""
        with suppress(IndexError, psycopg.OperationalError):  # none is idle, or the server stopped
            connection = self._idle_connections[name].pop()
            connection.execute("")
            return connection
        options = f"-c search_path={name}"
        return psycopg.connect(self.databases[name], autocommit=True, options=options)

    def key(self, role, **fields):
        return self.account.post("/api/keys", {"name": "test", "role": role} | fields)["key"]

    def begin_window(self, seconds):
        """Go to the start of a minute, an hour or a day, so that no limit renews within a test."""
        self.clock.advance(seconds=seconds - self.clock.seconds() % seconds)

    def set_clock_back(self, **span):
        """Set the clock back, and leave due the jobs that correct stored times.

        A transaction in flight may still write the old time, just after such a job has run. The
        job's next run is a minute later, so that minute passes once those transactions are over.
        """
        self.clock.step(seconds=-timedelta(**span).total_seconds() - 60)
        older = """SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
                   AND usename = current_user AND xact_start < %s"""
        for name in SERVICES:
            [(now,)] = self.sql(name, "SELECT now()")
            soon(lambda name=name, now=now: not self.sql(name, older, now))
        self.clock.advance(seconds=60)

    def settle(self, seconds=30):
        """Wait until every follower has all that its running owner has logged."""

        def level():
            for name, workers in self.workers.items():
                for follower in workers[0].runtime.followers if workers else []:
                    if self.workers[follower.owner]:
                        query = "SELECT seq, id FROM positions WHERE owner = %s"
                        head = self.sql(follower.owner, "SELECT seq, id FROM log_head")
                        assert self.sql(name, query, follower.owner) == head

        soon_passes(level, seconds)
        for workers in self.workers.values():
            for worker in workers:
                worker.run(_notice_changes(worker.runtime.db))


async def _notice_changes(db):
    """A worker drops what it has cached only just after a commit, or at its next poll."""
    db.revisions.observe(await db.all(_Revision, "SELECT name, at FROM revisions"))


@contextmanager
def new_world(postgres, folder, *services, with_bus=None, **settings):
    """Without account, each service has the operator's key from itself."""
    services = services or SERVICES
    with ExitStack() as stack:
        wants_bus = len(services) > 1 if with_bus is None else with_bus
        bus = stack.enter_context(nats()) if wants_bus else None
        world = World(postgres, bus, folder, settings, migrated=services)
        stack.callback(postgres.drop_database, world.databases)
        stack.callback(world.stop)
        for name in services:
            world.start(name)
        for name in ["account"] if "account" in services else services:
            world.grant_operator(name)
        if wants_bus:
            for name in services:
                soon(lambda name=name: world.runtime(name).bus.state == "connected")
            world.settle()
        yield world

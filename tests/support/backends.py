"""Real PostgreSQL and NATS for tests: containers where Docker answers, else local processes.

VEDETTE_TEST_BACKEND=containers|local forces one.
"""

import base64
import gc
import hashlib
import hmac
import os
import random
import secrets
import shutil
import signal
import tempfile
import warnings
from contextlib import closing, contextmanager, suppress
from functools import cache, cached_property, partial
from pathlib import Path

import psycopg
from psycopg.sql import SQL, Identifier

from tests.support.api import soon
from tests.support.templates import Template
from vedette_local import ports, programs, provisioning
from vedette_local.bus import Bus, greets
from vedette_local.cluster import Cluster
from vedette_local.database import SUPERUSER, Server
from vedette_local.nats_config import nats_config, nats_urls
from vedette_local.topology import LOOPBACK, SERVICES

POSTGRES_IMAGE = "postgres:17-alpine"
NATS_IMAGE = "nats:2.11"


@contextmanager
def postgres():
    """One cluster. `create_database()` gives each service its URL for a new database in it."""
    kind = ContainerPostgres if uses_containers() else LocalPostgres
    with _running(kind) as backend:
        create_roles(backend.server)
        yield backend


def create_roles(server):
    """With passwords hashed in one round and not 4,096, which is half the cost of connecting."""
    verifiers = {role: _scram_verifier(password) for role, password in server.passwords.items()}
    with psycopg.connect(server.admin_url()) as connection:
        for statement in provisioning.role_statements(verifiers):
            connection.execute(statement)
        connection.execute(SQL("ALTER ROLE CURRENT_USER PASSWORD {}").format(verifiers[SUPERUSER]))


def _scram_verifier(password):
    """RFC 5803. PostgreSQL 15 has no setting for the number of rounds."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    parts = (base64.b64encode(part).decode() for part in (salt, stored_key, server_key))
    return "SCRAM-SHA-256$1:{}${}:{}".format(*parts)


def bare_postgres(major):
    """A local cluster of that version, without our roles."""
    return _running(partial(LocalPostgres, major=major))


@contextmanager
def nats():
    """One server. `urls` has each service's address, with its own user."""
    with _running(ContainerNats if uses_containers() else LocalNats) as backend:
        yield backend


@cache
def uses_containers():
    match os.environ.get("VEDETTE_TEST_BACKEND", ""):
        case "containers":
            return True
        case "local":
            return False
        case "":
            # A failed ping leaks its socket, whose warning would fail some later test.
            with warnings.catch_warnings(action="ignore", category=ResourceWarning):
                answers = _docker_answers()
                gc.collect()
            return answers
        case other:
            raise ValueError(f"VEDETTE_TEST_BACKEND is containers or local, not {other!r}")


@contextmanager
def reserved_ports():
    """The first of ten free ports. We hold the last, so that no other test run takes them.

    They lie below the range for outgoing connections, one of which could otherwise take the
    port of a server that is stopped for a while.
    """
    for first in random.SystemRandom().sample(range(20000, 32000, ports.SPAN), 200):
        try:
            claim = ports.listen(LOOPBACK, first + ports.SPAN - 1)
        except OSError:
            continue
        with claim:
            if all(is_free(port) for port in range(first, first + ports.SPAN - 1)):
                yield first
                return
    raise RuntimeError("found no free ports")


def is_free(port):
    try:
        ports.listen(LOOPBACK, port).close()
    except OSError:
        return False
    return True


def live_processes():
    """Each living process's parent, by process id."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            state, parent, *_ = (stat / "stat").read_text().rpartition(")")[2].split()
            if state != "Z":
                parents[int(stat.name)] = int(parent)
    return parents


def descendants(pid):
    parents = live_processes()
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family[1:]


class Postgres:
    @property
    def admin_url(self):
        return self.server.admin_url()

    @cached_property
    def _templates(self):
        return {}

    def create_database(self, migrated=()):
        """An empty one, or one in which the services in `migrated` have their tables."""
        name, services = f"test_{secrets.token_hex(6)}", frozenset(migrated)
        if not services:
            return self.server.create_database(name)
        if services not in self._templates:
            self._templates[services] = Template(self.server, services)
        return self._templates[services].copy(name)

    def drop_database(self, urls):
        """Files that go before they have reached the disk go far more quickly."""
        name = Identifier(urls["intel"].rpartition("/")[2])
        with psycopg.connect(self.admin_url, autocommit=True) as connection:
            # A worker that stopped while it was connecting leaves that session to the collector.
            connection.execute(SQL("DROP DATABASE {} WITH (FORCE)").format(name))


class LocalPostgres(Postgres):
    def __init__(self, folder, port, passwords, major=None):
        [program] = programs.locate([programs.postgres_for(major)], folder)
        self.programs = program.parent
        self.server = Server(LOOPBACK, port, passwords)
        self._cluster = Cluster(program, folder / "postgres", folder, self.server, durable=False)

    def start(self):
        if not self._cluster.child.running:
            self._cluster.start()

    def stop(self):
        self.thaw()
        self._cluster.child.stop()

    def freeze(self):
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)

    def close(self):
        self.stop()

    def _signal(self, number):
        # Each backend leads a process group of its own, so they are signalled one by one.
        if self._cluster.child.running:
            os.kill(self._cluster.child.pid, number)
            for pid in descendants(self._cluster.child.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, number)


class LocalNats:
    def __init__(self, folder, port, passwords):
        [program] = programs.locate([programs.NATS], folder)
        self._store = folder / "nats"
        self._bus = Bus(program, self._store, folder, port, passwords)
        self.urls = self._bus.urls

    def start(self, wipe=False):
        if wipe:
            self.stop()
            shutil.rmtree(self._store)
        if not self._bus.child.running:
            self._bus.start()

    def stop(self):
        self._bus.child.stop()

    def close(self):
        self.stop()


class ContainerPostgres(Postgres):
    def __init__(self, folder, port, passwords):
        from testcontainers.community.postgres import PostgresContainer

        self._passwords = passwords
        self.server = None
        self._container = (
            PostgresContainer(
                POSTGRES_IMAGE, username=SUPERUSER, password=passwords[SUPERUSER], dbname="postgres"
            )
            .with_bind_ports(5432, port)  # A port that Docker chose would change at a restart.
            .with_command("postgres -c fsync=off -c max_connections=300")
        )

    def start(self):
        if self.server:
            self._container.get_wrapped_container().start()
        else:
            self._container.start()
            self.server = Server(*_address(self._container, 5432), self._passwords)
        soon(self.server.answers)

    def stop(self):
        self.thaw()
        self._container.get_wrapped_container().stop()

    def freeze(self):
        self._container.get_wrapped_container().pause()

    def thaw(self):
        self._container.reload()
        if self._container.status == "paused":
            self._container.get_wrapped_container().unpause()

    def close(self):
        self._container.stop()


class ContainerNats:
    def __init__(self, folder, port, passwords):
        self._port = port
        self._passwords = passwords
        self._container = None

    def start(self, wipe=False):
        if wipe:
            self.close()
        if self._container:
            self._container.get_wrapped_container().start()
        else:
            self._create()
        host, port = _address(self._container, 4222)
        self.urls = nats_urls(self._passwords, host=host, port=port)
        soon(lambda: greets(host, port))

    def stop(self):
        self._container.get_wrapped_container().stop()

    def close(self):
        if self._container:
            self._container.stop()
            self._container = None

    def _create(self):
        # NatsContainer waits with deprecated helpers, and warnings fail the tests.
        from testcontainers.core.container import DockerContainer

        config = nats_config(self._passwords, host="0.0.0.0", port=4222, store="/data")
        self._container = (
            DockerContainer(NATS_IMAGE)
            .with_bind_ports(4222, self._port)
            .with_copy_into_container(config.encode(), "vedette.conf")
            .with_command(["--config", "/vedette.conf"])
        )
        self._container.start()


@contextmanager
def _running(kind):
    passwords = {name: secrets.token_hex(16) for name in (SUPERUSER, *SERVICES)}
    with (
        tempfile.TemporaryDirectory(prefix="vedette-test-") as folder,
        reserved_ports() as port,
        closing(kind(Path(folder), port, passwords)) as backend,
    ):
        backend.start()
        yield backend


def _address(container, port):
    return container.get_container_host_ip(), container.get_exposed_port(port)


def _docker_answers():
    import docker

    with (
        suppress(docker.errors.DockerException, OSError),
        closing(docker.from_env(timeout=2)) as client,
    ):
        return client.ping()
    return False

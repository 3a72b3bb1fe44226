"""Two replicas of each service, three NATS nodes and a durable PostgreSQL, as real processes."""

import json
import os
import secrets
import shutil
import signal
import struct
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg

from tests.support.api import soon
from tests.support.backends import descendants, reserved_ports
from tests.support.disks import small_disk
from tests.support.links import link_to
from tests.support.serving import command
from tests.support.standby import Standby, naming
from tests.support.world import DEFAULTS, variables
from vedette_local import programs
from vedette_local.child import Child, stop_together
from vedette_local.cluster import Cluster
from vedette_local.database import SUPERUSER, Server
from vedette_local.nats_config import nats_config, nats_urls
from vedette_local.topology import LOOPBACK, SERVICES

UNLIMITED = ("requests_per_minute", "agent_requests_per_minute", "writes_per_minute", "max_keys")
SETTINGS = DEFAULTS | dict.fromkeys(UNLIMITED, 1_000_000) | {"nats_replicas": 3}


@contextmanager
def deployed(folder):
    with ExitStack() as stack:
        deployment = Deployment(
            folder, stack, *(stack.enter_context(reserved_ports()) for _ in range(2))
        )
        stack.callback(deployment.close)
        deployment.start()
        yield deployment


def send(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def freeze(children):
    """Returns the processes. Parents go first, so that none is born unseen."""
    parents = [child.pid for child in children]
    send(parents, signal.SIGSTOP)
    others = [pid for parent in parents for pid in descendants(parent)]
    send(others, signal.SIGSTOP)
    return parents + others


def kill(children):
    send(freeze(children), signal.SIGKILL)
    stop_together(children)


def start(children):
    for child in children:
        child.start()


class Deployment:
    def __init__(self, folder, stack, first_port, first_service_port):
        self.folder = folder
        self.client = httpx.Client(trust_env=False, timeout=3)
        self._passwords = {name: secrets.token_hex(16) for name in (SUPERUSER, *SERVICES)}
        self._program, nats = programs.locate([programs.POSTGRES, programs.NATS], folder)
        self._server = Server(LOOPBACK, first_port, self._passwords)
        self._stack = stack
        self.disks = {}
        data = self._disk("postgres", 512) / "postgres"
        self._cluster = Cluster(self._program, data, folder, self._server)
        self.postgres = self._cluster.child
        # The services know both addresses from the start. The standby runs only for the failover.
        self._postgres_ports = [first_port, first_port + 7]
        self._nats_ports = [first_port + number for number in (1, 2, 3)]
        self.nodes = [self._node(nats, port) for port in self._nats_ports]
        self.ports = {
            name: [first_service_port + 2 * index + replica for replica in (0, 1)]
            for index, name in enumerate(SERVICES)
        }
        self.replicas = {}
        # Each service reaches the NATS nodes over links of its own.
        self.links = {
            name: [stack.enter_context(link_to(LOOPBACK, port)) for port in self._nats_ports]
            for name in SERVICES
        }
        self._seconds_back = 0
        (folder / "clock").write_bytes(struct.pack("q", 0))

    @property
    def services(self):
        return [child for pair in self.replicas.values() for child in pair]

    @property
    def children(self):
        return [*self.services, *self.nodes, self.postgres]

    def urls(self, name):
        return [f"http://{LOOPBACK}:{port}" for port in self.ports[name]]

    def start(self):
        start(self.nodes)
        self._cluster.start()
        self._server.create_roles()
        self.databases = self._server.create_database("vedette")
        for name in SERVICES:
            self.replicas[name] = [self._replica(name, port) for port in self.ports[name]]
        start(self.services)
        mint = [command("account")[0], "keys", "create", "--name=chaos", "--role=operator"]
        minted = Child("mint", mint, self.folder, self.replicas["account"][0].environment)
        self.token = minted.run().strip()
        for name in SERVICES:
            for url in self.urls(name):
                soon(lambda url=url: self.readiness(url))

    def close(self):
        self.client.close()
        kill([child for child in self.children if child.running and child is not self.postgres])
        stop_together(self.children)

    def readiness(self, url):
        with suppress(httpx.TransportError):
            return self.client.get(f"{url}/ready").json().get("data")
        return None

    def sql(self, name, query):
        with psycopg.connect(self.databases[name], autocommit=True) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else None

    def add_standby(self):
        data, logs = self._disk("standby", 512) / "postgres", self.folder / "standby"
        standby = Standby(self._program.parent, self._server, self._postgres_ports[1], data, logs)
        self._stack.callback(standby.child.stop)
        standby.start()
        return standby

    def promote(self, standby):
        """The checks turn to it. The services are told nothing."""
        standby.promote()
        self.postgres, self._server = standby.child, standby.server
        self.disks["postgres"] = self.disks.pop("standby")
        port = standby.server.port
        self.databases = {name: naming(url, port) for name, url in self.databases.items()}

    def wipe_nats(self):
        """For use while the nodes are stopped."""
        for node in self.nodes:
            shutil.rmtree(self.disks[node.name].path / "store")

    def renew_nats(self):
        """What the manual says to do when its storage is damaged."""
        kill(self.nodes)
        self.wipe_nats()
        start(self.nodes)

    def set_clock_back(self, seconds):
        """That of every service. The file is changed in place, since they have it mapped."""
        self._seconds_back += seconds
        with (self.folder / "clock").open("r+b") as file:
            file.write(struct.pack("q", self._seconds_back))

    @property
    def now(self):
        return time.time() - self._seconds_back

    def dump(self, name):
        file = self.folder / f"{name}.dump"
        self._tool("pg_dump", "--format=custom", f"--schema={name}", f"--file={file}")
        return file

    def restore(self, file):
        self._tool("pg_restore", "--clean", "--single-transaction", file)

    def _disk(self, name, megabytes):
        disk = self._stack.enter_context(small_disk(self.folder / f"{name}-disk", megabytes))
        self.disks[name] = disk
        return disk.path

    def _tool(self, program, *arguments):
        database = f"--dbname={self._server.admin_url('vedette')}"
        subprocess.run([self._program.with_name(program), database, *arguments], check=True)

    def _node(self, program, port):
        name = f"nats-{port}"
        store = str(self._disk(name, 128) / "store")
        config = json.loads(nats_config(self._passwords, host=LOOPBACK, port=port, store=store))
        config["server_name"] = name
        config["cluster"] = {
            "name": "vedette",
            "listen": f"{LOOPBACK}:{port + 3}",
            "routes": [f"nats://{LOOPBACK}:{each + 3}" for each in self._nats_ports],
        }
        file = self.folder / f"{name}.conf"
        file.write_text(json.dumps(config, indent=2))
        return Child(name, [program, "-c", file], self.folder, stop_signal=signal.SIGINT)

    def _replica(self, name, port):
        nodes = [
            nats_urls(self._passwords, host=LOOPBACK, port=each.port) for each in self.links[name]
        ]
        wiring = {
            "port": port,
            "database_url": naming(self.databases[name], *self._postgres_ports),
            "nats_url": ",".join(urls[name] for urls in nodes),
            "mail_dir": self.folder / "mail",
            "TMPDIR": self.folder,
            "PYTHONPATH": Path(__file__).with_name("clock"),
            "CHAOS_CLOCK": self.folder / "clock",
        }
        return Child(f"{name}-{port}", command(name), self.folder, variables(SETTINGS | wiring))

"""A real PgBouncer in front of a test cluster."""

import os
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tests.support.api import soon
from tests.support.backends import reserved_ports
from tests.support.proxy import program
from vedette_local.provisioning import role_name
from vedette_local.topology import LOOPBACK, SERVICES


class PgBouncer:
    """`server` stands for the cluster, with this port."""

    def __init__(self, folder, behind, port):
        self.server = replace(behind, host=LOOPBACK, port=port)
        self.file = folder / "pgbouncer.ini"
        self.process = None
        self._behind = behind

    def url(self, direct):
        old, new = (f"@{each.host}:{each.port}/" for each in (self._behind, self.server))
        return direct.replace(old, new)

    def configure(self, **settings):
        settings |= {
            "listen_addr": LOOPBACK,
            "listen_port": self.server.port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": self.file.with_name("users"),
        }
        lines = ["[databases]", f"* = host={self._behind.host} port={self._behind.port}"]
        lines += ["[pgbouncer]", *(f"{name} = {value}" for name, value in settings.items())]
        self.file.write_text("\n".join(lines) + "\n")
        self.file.chmod(0o644)
        if self.process:
            self.process.send_signal(signal.SIGHUP)

    def listens(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.server.port)) == 0


@contextmanager
def pgbouncer(server, **settings):
    # It refuses to run as root, and no other user can enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="vedette-test-") as name, reserved_ports() as port:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(
            "".join(
                f'"{role_name(role) if role in SERVICES else role}" "{password}"\n'
                for role, password in server.passwords.items()
            )
        )
        (folder / "users").chmod(0o644)
        pooler = PgBouncer(folder, server, port)
        pooler.configure(**settings)
        with subprocess.Popen([program("pgbouncer"), pooler.file], user=user) as pooler.process:
            try:
                soon(pooler.listens)
                yield pooler
            finally:
                pooler.process.kill()

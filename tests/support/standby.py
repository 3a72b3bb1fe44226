"""A real synchronous standby of a PostgreSQL on loopback."""

import os
import subprocess
from dataclasses import replace

import psycopg

from tests.support.api import soon
from vedette_local.cluster import Cluster


def naming(url, *ports):
    """The same role and database, on each of these ports of its host."""
    login, _, rest = url.rpartition("@")
    place, _, database = rest.partition("/")
    host = place.partition(":")[0]
    return f"{login}@{','.join(f'{host}:{port}' for port in ports)}/{database}"


def administer(server, statement):
    with psycopg.connect(server.admin_url(), autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


class Standby:
    def __init__(self, programs, primary, port, folder, logs):
        self.server = replace(primary, port=port)
        self._programs, self._primary, self._folder = programs, primary, folder
        logs.mkdir(exist_ok=True)
        self._cluster = Cluster(programs / "postgres", folder, logs, self.server)
        self.child = self._cluster.child

    def start(self):
        """From its return, no commit of the primary succeeds until the standby has it."""
        if not self._folder.exists():
            self._copy_the_primary()
        self._cluster.start()
        # Set after the copy, or the standby would wait for one of its own once promoted.
        administer(self._primary, "ALTER SYSTEM SET synchronous_standby_names = '*'")
        administer(self._primary, "SELECT pg_reload_conf()")
        states = "SELECT sync_state FROM pg_stat_replication"
        soon(lambda: administer(self._primary, states) == [("sync",)])
        administer(self._primary, "CHECKPOINT")  # the checkpointer tells sessions to wait

    def promote(self):
        assert administer(self.server, "SELECT pg_promote()") == [(True,)]

    def _copy_the_primary(self):
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        places = [f"--dbname={self._primary.admin_url()}", f"--pgdata={self._folder}/data"]
        subprocess.run([self._programs / "pg_basebackup", *options, *places], check=True)
        if user := self.child.user:
            for path in (self._folder, *self._folder.rglob("*")):
                os.chown(path, user.pw_uid, user.pw_gid)

"""The manual's set-up, backup and restore, by an administrator who is no superuser."""

import os
import subprocess
from dataclasses import replace

import psycopg
import pytest

from tests.support.backends import bare_postgres
from tests.support.manual import shell_blocks
from tests.support.pgbouncer import pgbouncer
from vedette_local import compose_files
from vedette_local.topology import SERVICES
from vedette_runtime.db import migrations

pytestmark = pytest.mark.slow


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


# From 16 on, CREATEROLE gives other rights over the roles that it makes.
@pytest.mark.parametrize("major", [15, 17])
def test_an_administrator_sets_up_backs_up_and_restores_through_pgbouncer(major, tmp_path):
    passwords = compose_files.prepare(tmp_path).postgres | {"admin": "secret"}
    [set_up] = shell_blocks("operations/deploying.md", "With a managed PostgreSQL")
    set_up = set_up.replace("/etc/vedette/", "")
    back_up, restore, *_ = shell_blocks("operations/backup.md", "Any other deployment")

    with (
        bare_postgres(major) as cluster,
        pgbouncer(replace(cluster.server, passwords=passwords)) as pooler,
    ):
        execute(cluster.admin_url, "CREATE ROLE admin LOGIN CREATEROLE CREATEDB PASSWORD 'secret'")
        address = f"{pooler.server.host}:{pooler.server.port}"
        urls = {s: f"postgresql://vedette_{s}:{passwords[s]}@{address}/vedette" for s in SERVICES}

        def follow(script):
            environment = {
                "PATH": f"{cluster.programs}:{os.defpath}",
                "SERVER": f"postgresql://admin:secret@{address}",
                "ADMIN_URL": f"postgresql://admin:secret@{address}/vedette",
            }
            done = subprocess.run(
                ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            # A GRANT or REVOKE that lacks the right does nothing, and only warns.
            assert "WARNING" not in done.stderr

        follow(set_up)
        for service, url in urls.items():
            assert migrations.migrate(url, service)
        follow(set_up.splitlines()[-1])
        for statement in ("SELECT FROM account.users", "SET ROLE admin", "CREATE SCHEMA extra"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                execute(urls["intel"], statement)

        execute(urls["intel"], "CREATE TABLE notes AS SELECT 'before' AS name")
        follow(back_up)
        execute(urls["intel"], "UPDATE notes SET name = 'after'")
        follow(restore)

        assert execute(urls["intel"], "DELETE FROM notes RETURNING name") == [("before",)]
        assert migrations.migrate(urls["intel"], "intel") == []

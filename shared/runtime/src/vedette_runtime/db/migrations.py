"""Forward-only SQL migrations, in one locked transaction, so that a crash or a race is safe."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import psycopg
from psycopg.sql import SQL, Identifier

from vedette_runtime.db import hosts, sessions


class SchemaTooNew(Exception):
    pass


def known(service: str) -> dict[str, str]:
    """The runtime's migrations, then the service's, by name."""
    return {
        f"{owner}/{file.name}": file.read_text("utf-8")
        for owner in ("runtime", service)
        for file in sorted((files(f"vedette_{owner}") / "migrations").iterdir(), key=str)
        if file.name.endswith(".sql")
    }


@contextmanager
def connect(url: str, service: str) -> Iterator[psycopg.Connection[Any]]:
    options = sessions.connection_options(service)

    async def check_pooler_mode(server: str) -> None:
        async with (
            await psycopg.AsyncConnection.connect(server, **options) as first,
            await psycopg.AsyncConnection.connect(server, **options) as second,
        ):
            await sessions.require_session_mode(first, second)

    try:
        connection = psycopg.connect(hosts.writable(url), **options)
    except psycopg.OperationalError as error:
        raise psycopg.OperationalError(hosts.causes(error)) from None
    with connection:
        if connection.execute(sessions.SERVER_PROCESS).fetchone() != (connection.info.backend_pid,):
            asyncio.run(check_pooler_mode(hosts.same_server(url, connection.info)))
        connection.execute(sessions.set_up_statements(service))
        yield connection


def pending(connection: psycopg.Connection[Any], service: str) -> dict[str, str]:
    applied: set[str] = set()
    if connection.execute("SELECT 1 WHERE to_regclass('migrations') IS NOT NULL").rowcount:
        applied = {name for (name,) in connection.execute("SELECT name FROM migrations")}
    scripts = known(service)
    if newer := sorted(applied - scripts.keys()):
        raise SchemaTooNew(
            f"The database was migrated by a newer vedette-{service} ({', '.join(newer)}). "
            "Run that release, or restore a backup from before it."
        )
    return {name: script for name, script in scripts.items() if name not in applied}


def migrate(url: str, service: str) -> list[str]:
    """Apply what is pending, and return its names."""
    with connect(url, service) as connection, connection.transaction():
        connection.execute("SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on")
        connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [f"migrate {service}"])
        # IF NOT EXISTS would need the right to create schemas even when this one exists.
        if not connection.execute(
            "SELECT FROM pg_namespace WHERE nspname = %s", [service]
        ).rowcount:
            connection.execute(SQL("CREATE SCHEMA {}").format(Identifier(service)))
        connection.execute(
            """CREATE TABLE IF NOT EXISTS migrations (
                   name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
        )
        scripts = pending(connection, service)
        for name, script in scripts.items():
            connection.execute(script.encode())
            connection.execute("INSERT INTO migrations (name) VALUES (%s)", [name])
        return list(scripts)

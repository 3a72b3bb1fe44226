"""What every connection needs: our settings, and a server session that no other client shares."""

from typing import Any

import psycopg
from psycopg import AsyncConnection
from psycopg.sql import SQL, Composed

from vedette_runtime.db.queries import ADAPTERS

PATIENCE_SECONDS = 3
SERVER_PROCESS = "SELECT pg_backend_pid()"
_ROUNDS = 5
_SETTINGS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "jit": "off",
    # One query must not take every core from other organisations' requests.
    "max_parallel_workers_per_gather": "0",
    "statement_timeout": "60s",
    # A frozen worker must not hold the event log's lock for ever.
    "idle_in_transaction_session_timeout": "8s",
    # A plan prepared while a table was small would go on scanning it once an import filled it.
    "enable_seqscan": "off",
}


class SharedSession(psycopg.NotSupportedError):
    def __init__(self, mode: str) -> None:
        super().__init__(
            f"the connection pooler is in {mode} mode, in which clients get each other's settings "
            "and prepared statements. Set pool_mode = session, or connect to PostgreSQL directly."
        )


def connection_options(schema: str) -> dict[str, Any]:
    return {
        "autocommit": True,
        "context": ADAPTERS,
        "connect_timeout": PATIENCE_SECONDS,
        "client_encoding": "UTF8",
        "application_name": f"vedette-{schema}",
    }


def set_up_statements(schema: str) -> Composed:
    """To run on a new connection, because PgBouncer refuses settings as start-up parameters."""
    settings = _SETTINGS | {"search_path": schema}
    statements = [SQL("SET {} = {}").format(SQL(name), value) for name, value in settings.items()]
    # A pooler may leave the last client's prepared statements, whose names would clash with ours.
    return SQL("; ").join([SQL("DEALLOCATE ALL"), *statements])


async def server_process(connection: AsyncConnection[Any]) -> int:
    """Behind a pooler, this differs from the process id that was announced at the login."""
    [(pid,)] = await (await connection.execute(SERVER_PROCESS, prepare=False)).fetchall()
    return int(pid)


async def require_session_mode(first: AsyncConnection[Any], second: AsyncConnection[Any]) -> None:
    """A pooler does not tell its mode, so test that two connections keep a server process each."""
    # Strict alternation would be fooled by a pooler that hands out two processes in turn.
    turns = [first, first, second] * _ROUNDS
    seen = {(connection, await server_process(connection)) for connection in turns}
    if len(seen) == len({pid for _, pid in seen}) == 2:
        return
    try:
        await second.execute("BEGIN")
    except psycopg.errors.ProtocolViolation:
        raise SharedSession("statement") from None
    await second.rollback()
    raise SharedSession("transaction")

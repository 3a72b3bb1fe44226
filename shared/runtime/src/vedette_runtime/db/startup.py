"""Lets a service start before PostgreSQL does, by waiting for it."""

import time

import psycopg
import structlog
from psycopg.conninfo import make_conninfo
from psycopg.pq import PGconn, Ping

from vedette_runtime.db.migrations import migrate

logger = structlog.get_logger()
_PAUSE_SECONDS = 0.25
# The server may come up between a failure and the ping, so one refusal proves nothing.
_REFUSALS = 3
# A failure to connect carries no SQLSTATE, so a full server is known by its message.
_FULL = ("too many clients", "too many connections", "connection slots")
# PgBouncer answers a ping by itself, so only its words show that it is full or has no server.
_POOLER_WAITS = (
    "no more connections allowed",
    "server login has been failing",
    "pgbouncer cannot connect to server",
    "client_login_timeout",
    "query_wait_timeout",
    "server conn crashed",
    "connection timeout expired",
)
# A standby answers a ping, and may be about to be promoted.
_STANDBY = ("session is read-only", "server is in hot standby mode")


def migrate_when_up(url: str, service: str) -> None:
    """Retry while the server is down, full or a standby. Raise if it is up and refuses us."""
    refusals, last_cause = 0, ""
    while True:
        try:
            migrate(url, service)
        except psycopg.OperationalError as error:
            cause = str(error).strip().partition("\n")[0]
            refusals = 0 if _is_away(url, cause) else refusals + 1
            if refusals == _REFUSALS:
                raise
            if not refusals and cause != last_cause:
                last_cause = cause
                logger.warning("waiting for the database", cause=cause)
            time.sleep(_PAUSE_SECONDS)
        else:
            return


def _is_away(url: str, cause: str) -> bool:
    if "password authentication failed" in cause:  # whatever the other servers said
        return False
    if any(words in cause for words in _FULL + _POOLER_WAITS + _STANDBY):
        return True
    answer = PGconn.ping(make_conninfo(url, connect_timeout=2).encode())
    return answer in (Ping.NO_RESPONSE, Ping.REJECT)

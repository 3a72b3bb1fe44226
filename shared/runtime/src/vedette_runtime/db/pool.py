"""The connection pool, and the watch that turns an outage into a quick 503."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import psycopg
import structlog
from psycopg import AsyncConnection, AsyncCursor
from psycopg.errors import Diagnostic
from psycopg.pq import TransactionStatus
from psycopg.rows import AsyncRowFactory
from psycopg_pool import AsyncConnectionPool

from vedette_runtime.clock import Clock
from vedette_runtime.db import hosts, revisions, sessions
from vedette_runtime.db.queries import Queries, Row
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Unavailable

logger = structlog.get_logger()

_Pool = AsyncConnectionPool[AsyncConnection[Any]]
WATCH_SECONDS = 0.25
# Lost connection, deadlock, out of resources, lock not free, shutdown or timeout.
_TRANSIENT_ERRORS = ("08", "25P03", "25006", "40", "53", "55P03", "57")


@contextmanager
def _requiring_the_standby(connection: AsyncConnection[Any]) -> Iterator[None]:
    """A commit whose wait for the standby is cancelled succeeds, with nothing but a warning."""
    sources: list[str | None] = []

    def note(notice: Diagnostic) -> None:
        if notice.severity_nonlocalized == "WARNING":
            sources.append(notice.source_function)  # its text depends on the server's language

    connection.add_notice_handler(note)
    try:
        yield
    finally:
        connection.remove_notice_handler(note)
    if "SyncRepWaitForLSN" in sources:
        raise Unavailable("The database's standby has not confirmed the write. Try again.")


class Database(Queries):
    def __init__(self, url: str, schema: str, size: int, clock: Clock) -> None:
        self.clock = clock
        self.revisions = revisions.Revisions()
        self.on_append: list[Callable[[Transaction], object]] = []
        self.on_touch: list[Callable[[], object]] = []
        self._url = url
        self._server = url  # of the servers that `url` names, the one that the watcher reached
        self._options = sessions.connection_options(schema)
        self._set_up = sessions.set_up_statements(schema)
        self._size = size
        self._pool: _Pool | None = None
        self._watcher: AsyncConnection[Any] | None = None
        self._pooled_process: int | None = None
        self._refused_mode = False
        self._busy: set[AsyncConnection[Any]] = set()
        self._up = asyncio.Event()

    async def run(
        self, sql: str, params: Mapping[str, Any], rows: AsyncRowFactory[Row]
    ) -> AsyncCursor[Row]:
        async with self._connection() as connection:
            return await connection.cursor(row_factory=rows).execute(sql, params)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._connection() as connection:
            await connection.execute("BEGIN")
            tx = Transaction(connection, self.clock.now())
            yield tx
            self.revisions.observe(touched := await tx.commit(self.clock.now()))
        for callback in self.on_touch if touched else ():
            callback()
        for callback in tx.after_commit:
            callback()
        for listener in self.on_append if tx.events else []:
            listener(tx)

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[AsyncConnection[Any]]:
        if self._pool is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._up.wait(), 3 * WATCH_SECONDS)
        if (pool := self._pool) is None:
            raise Unavailable("The database is unavailable. Try again shortly.")
        try:
            connection = await pool.getconn()
            self._busy.add(connection)
            try:
                with _requiring_the_standby(connection):
                    yield connection
            finally:
                await self._give_back(pool, connection)
        except psycopg.Error as error:
            lost = error.sqlstate is None and isinstance(error, psycopg.OperationalError)
            if lost or (error.sqlstate or "").startswith(_TRANSIENT_ERRORS):
                raise Unavailable("The database is unavailable or busy. Try again.") from error
            raise

    async def _give_back(self, pool: _Pool, connection: AsyncConnection[Any]) -> None:
        try:
            if connection.pgconn.transaction_status != TransactionStatus.IDLE:
                with suppress(psycopg.Error):
                    await connection.rollback()
        finally:
            self._busy.discard(connection)
            await pool.putconn(connection)

    async def watch(self) -> None:
        """Poll the revisions. Close the pool if that fails, and open it again once it works.

        This has a connection of its own, so that a busy pool is not taken for an outage.
        """
        try:
            watcher = self._watcher or await self._connect_watcher()
            with self._impatiently():
                # A pooler's mode can be changed under its open connections.
                if (pid := self._pooled_process) and pid != await sessions.server_process(watcher):
                    raise sessions.SharedSession("transaction")
                cursor = await watcher.execute(revisions.ALL)
                self.revisions.observe(await cursor.fetchall())
        except psycopg.Error as error:
            refused_mode = isinstance(error, sessions.SharedSession)
            if self._pool or (refused_mode and not self._refused_mode):
                logger.error("the database is down", cause=str(error))
            self._refused_mode = refused_mode
            self._shut_down_sockets()
            await self.close()
            return
        if self._pool is None:
            await self._open()

    @contextmanager
    def _impatiently(self) -> Iterator[None]:
        alarm = asyncio.get_running_loop().call_later(
            sessions.PATIENCE_SECONDS, self._shut_down_sockets
        )
        try:
            yield
        finally:
            alarm.cancel()

    async def _connect_watcher(self) -> AsyncConnection[Any]:
        # Each host has its own timeout, so silent ones use up none of our patience with the next.
        watcher = await AsyncConnection.connect(hosts.writable(self._url), **self._options)
        self._watcher, self._server = watcher, hosts.same_server(self._url, watcher.info)
        with self._impatiently():
            await self._check_pooler(watcher)
            await self._configure(watcher)
        return watcher

    async def _check_pooler(self, watcher: AsyncConnection[Any]) -> None:
        pid = await sessions.server_process(watcher)
        self._pooled_process = None if pid == watcher.info.backend_pid else pid
        if self._pooled_process:
            async with await AsyncConnection.connect(self._server, **self._options) as other:
                self._busy.add(other)  # so that a timeout in `watch` also ends its queries
                try:
                    await sessions.require_session_mode(watcher, other)
                finally:
                    self._busy.discard(other)

    async def _configure(self, connection: AsyncConnection[Any]) -> None:
        await connection.execute(self._set_up)

    async def _open(self) -> None:
        """A new pool each time: the old one's connections are dead, and its retries back off."""
        pool = _Pool(
            self._server,
            kwargs=self._options,
            configure=self._configure,
            min_size=self._size // 2,  # connecting is slowest just when a burst needs it
            max_size=self._size,
            timeout=sessions.PATIENCE_SECONDS + 1,
            open=False,
        )
        await pool.open()
        self._pool = pool
        self.revisions.invalidate_all()
        self._up.set()
        logger.debug("the database is up")

    def _shut_down_sockets(self) -> None:
        """Fail every running query at once. A cancellation would wait for the silent server."""
        for connection in filter(None, [*self._busy, self._watcher]):
            with (
                suppress(OSError, psycopg.Error),
                socket.socket(fileno=os.dup(connection.fileno())) as twin,
            ):
                twin.shutdown(socket.SHUT_RDWR)

    async def close(self) -> None:
        pool, watcher, self._pool, self._watcher = self._pool, self._watcher, None, None
        self._up.clear()
        if watcher:
            await watcher.close()
        if pool:
            await pool.close(timeout=0.5)

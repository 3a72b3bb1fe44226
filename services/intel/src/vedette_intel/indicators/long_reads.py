"""Ways to read long results, which each need a transaction of their own."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from psycopg.rows import scalar_row

from vedette_domain import feed_pages
from vedette_intel.indicators.marked.visibility import Reader, View
from vedette_runtime.db.pool import Database
from vedette_runtime.db.queries import Row
from vedette_runtime.db.transaction import Transaction

_LINES_AT_ONCE = 4000


async def text(reader: Reader, sql: str, /, **params: Any) -> list[str]:
    """A long column of text, as pieces of whole lines.

    Read in one go, it would hold the event loop, and each connection would keep a buffer of its
    size.
    """
    db, sql, given = _plain(reader, sql, params)
    pieces = []
    async with db.transaction() as tx, tx.server_cursor(scalar_row) as cursor:
        await cursor.execute(sql, given)
        while lines := await cursor.fetchmany(_LINES_AT_ONCE):
            pieces.append("\n".join(lines))
    return pieces


async def in_index_order(reader: Reader, row: type[Row], sql: str, /, **params: Any) -> list[Row]:
    db, sql, given = _plain(reader, sql, params)
    async with _without_sorting(db) as tx:
        return await tx.all(row, sql, **given)


async def until_full(
    reader: Reader,
    row: type[Row],
    sql: str,
    size_of: Callable[[Row], int],
    limit: int,
    /,
    **params: Any,
) -> tuple[list[Row], Row | None]:
    """`feed_pages.until_full`, in the order of an index."""
    db, sql, given = _plain(reader, sql, params)
    async with _without_sorting(db) as tx:
        return await feed_pages.until_full(tx, row, sql, size_of, limit, **given)


def _plain(
    reader: Reader, sql: str, params: Mapping[str, Any]
) -> tuple[Database, str, Mapping[str, Any]]:
    """The database behind a reader, and the query that shows there what the reader may see."""
    if isinstance(reader, View):
        return reader.db, *reader.rewrite(sql, params)
    return reader, sql, params


@asynccontextmanager
async def _without_sorting(db: Database) -> AsyncIterator[Transaction]:
    """After an import the statistics are stale, and the planner would sort the whole table."""
    async with db.transaction() as tx:
        await tx.execute("SET LOCAL enable_sort = off")
        yield tx

"""Ends a feed's page early once its rows add up to a few megabytes."""

from collections.abc import Callable, Iterable
from itertools import accumulate, takewhile
from typing import Any

from psycopg.rows import class_row

from vedette_domain.page_size import FULL_BYTES
from vedette_runtime.db.queries import Row
from vedette_runtime.db.transaction import Transaction

# Up to 100 changes share a millisecond, and a client that pages by time must get past them.
_FEWEST_ROWS = 100
_FETCHED = 250


def weight(size: int) -> int:
    """The bytes that a row counts for: capped, so that a page always holds the fewest rows."""
    return min(size, FULL_BYTES // _FEWEST_ROWS)


def fitting(sizes: Iterable[int], room: int) -> int:
    """How many of the first rows fit in `room` bytes."""
    return sum(1 for _ in takewhile(room.__ge__, accumulate(sizes)))


async def until_full(
    tx: Transaction,
    row: type[Row],
    sql: str,
    size_of: Callable[[Row], int],
    limit: int,
    /,
    **params: Any,
) -> tuple[list[Row], Row | None]:
    """A page of `limit` rows, or fewer if it is full, and the row that follows it.

    Rows are fetched a few at a time, so that large ones beyond the page are never read.
    """
    rows: list[Row] = []
    room = FULL_BYTES
    async with tx.server_cursor(class_row(row)) as cursor:
        await cursor.execute(f"{sql} LIMIT {limit + 1:d}", params)
        while fetched := await cursor.fetchmany(_FETCHED):
            for each in fetched:
                room -= weight(size_of(each))
                if room < 0 or len(rows) == limit:
                    return rows, each
                rows.append(each)
    return rows, None

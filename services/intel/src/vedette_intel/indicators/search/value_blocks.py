"""A packed copy of the shared values, in which a substring is found without reading their rows.

A trigram index would need an extension, which a service's role may not create, and would add a
dozen entries to every write. This copy is made afterwards, and never changes, since values do not.
"""

import asyncio

from vedette_runtime.db.pool import Database

_VALUES_IN_BLOCK = 32
_VALUES_AT_ONCE = 640 * _VALUES_IN_BLOCK
_PACKED = "(SELECT coalesce(max(high), 0) FROM value_blocks)"
_LOWER = 'lower(value COLLATE "C")'
_WRITERS = """SELECT virtualtransaction FROM pg_locks
    WHERE relation = 'indicators'::regclass AND mode = 'RowExclusiveLock'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""

HAS_SUBSTRING = f"strpos({_LOWER}, %(substring)s) > 0"
# Shared indicators with the substring, the newest first. OFFSET 0 keeps the planner to this plan.
WITH_SUBSTRING = f"""SELECT found.* FROM (
        SELECT {_PACKED} + 1 AS low, (SELECT max(number) FROM intel.indicators) AS high
        UNION ALL (SELECT low, high FROM value_blocks WHERE strpos(lines, %(substring)s) > 0
                   ORDER BY high DESC)) blocks,
    LATERAL (SELECT * FROM intel.indicators WHERE number BETWEEN low AND high AND {HAS_SUBSTRING}
             ORDER BY number DESC OFFSET 0) found"""


async def pack(db: Database) -> bool:
    """Pack some of the values that are in no block yet. True if more may be waiting."""
    waiting = f"""SELECT max(number) FROM (
            SELECT number FROM indicators WHERE number > {_PACKED}
            ORDER BY number LIMIT {_VALUES_AT_ONCE}) unpacked
        HAVING count(*) >= {_VALUES_IN_BLOCK}"""
    if (last := await db.value(waiting)) is None or not await _outlast_writers(db):
        return False
    async with db.transaction() as tx:
        await tx.lock("value blocks")
        await tx.execute(
            f"""INSERT INTO value_blocks (low, high, lines)
                SELECT min(number), max(number), string_agg({_LOWER}, chr(10)) FROM (
                    SELECT number, value,
                        (row_number() OVER (ORDER BY number) - 1) / {_VALUES_IN_BLOCK} AS block
                    FROM indicators WHERE number > {_PACKED} AND number <= %(last)s) numbered
                GROUP BY block HAVING count(*) = {_VALUES_IN_BLOCK} ORDER BY block""",
            last=last,
        )
    return True


async def _outlast_writers(db: Database) -> bool:
    """Wait for those who are writing now: they may hold lower numbers than the rows in sight."""
    writers = set(await db.values(_WRITERS))
    for _ in range(20):
        if not writers:
            break
        await asyncio.sleep(0.1)
        writers.intersection_update(await db.values(_WRITERS))
    return not writers

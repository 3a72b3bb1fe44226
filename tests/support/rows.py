"""What a query costs, in rows and not in time."""

from tests.support.api import soon


def rows_read(world, service, table, work):
    """The result of `work(tx)`, and how many of the table's rows PostgreSQL read for it."""
    sql = """SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
             WHERE coalesce(pg_partition_root(relid), relid) = %(table)s::regclass"""

    async def counted(tx):
        # What parallel workers read is not counted for the transaction.
        await tx.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        before = await tx.value(sql, table=table)
        result = await work(tx)
        return result, await tx.value(sql, table=table) - before

    return world.transact(service, counted)


def vacuum(world, service, table=""):
    """Repeats until the pages are all-visible, which a transaction in flight can prevent."""
    unfinished = """SELECT relname FROM pg_class WHERE relkind = 'r' AND relpages > 20
                    AND relnamespace = current_schema::regnamespace
                    AND relallvisible < relpages * 0.98"""

    def attempt():
        world.sql(service, f"VACUUM ANALYZE {table}")
        return not world.sql(service, unfinished)

    soon(attempt)

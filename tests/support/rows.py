"""What a query costs, in rows and not in time."""


def rows_read(world, service, table, work):
    """The result of `work(tx)`, and how many of the table's rows PostgreSQL read for it."""
    sql = """SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
             WHERE relid = %(table)s::regclass"""

    async def counted(tx):
        # What parallel workers read is not counted for the transaction.
        await tx.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        before = await tx.value(sql, table=table)
        result = await work(tx)
        return result, await tx.value(sql, table=table) - before

    return world.transact(service, counted)

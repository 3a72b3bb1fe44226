"""The partitions of a table."""

from tests.support.api import soon

_NAMES = """SELECT relname FROM pg_inherits JOIN pg_class ON oid = inhrelid
            WHERE inhparent = %s::regclass"""


def partitions(world, service, table):
    return {name for (name,) in world.sql(service, _NAMES, table)}


def holders(world, service, table):
    """How many rows each partition has, if it has any."""
    sql = f"SELECT tableoid::regclass::text, count(*) FROM {table} GROUP BY 1"
    return dict(world.sql(service, sql))


def advance_to_a_new_partition(world, service, table, **span):
    before = partitions(world, service, table)
    world.clock.advance(**span)
    (new,) = soon(lambda: partitions(world, service, table) - before)
    return new

"""Sightings are stored in partitions by their own time."""

from tests.support.api import soon
from tests.support.partitions import advance_to_a_new_partition, holders, partitions
from tests.support.samples import fresh_ip, submit, threat

FIRST, TABLE = "sightings_first", ("intel", "sightings")


def test_pruning_one_partition_spares_the_next_and_then_drops_it(make_world):
    world = make_world("intel")
    value = fresh_ip()
    submit(world.intel, threat(value))
    second = advance_to_a_new_partition(world, *TABLE, days=31)
    submit(world.intel, threat(value))
    assert holders(world, *TABLE) == {FIRST: 1, second: 1}
    assert world.intel.total("/api/sightings", value=value) == 2

    world.clock.advance(days=60)
    soon(lambda: world.intel.total("/api/sightings", value=value) < 2)
    assert holders(world, *TABLE) == {second: 1}
    world.clock.advance(days=29, minutes=1)
    soon(lambda: FIRST not in partitions(world, *TABLE))
    assert holders(world, *TABLE) == {second: 1}


def test_a_sighting_that_no_partition_covers_is_stored_and_expires(make_world):
    world = make_world("intel")
    value, long_ago = fresh_ip(), world.clock.now().isoformat()
    world.clock.advance(days=200)
    soon(lambda: FIRST not in partitions(world, *TABLE))
    pruned = "SELECT 1 FROM jobs WHERE name = 'prune sightings' AND ran_at > now() + '199 days'"
    soon(lambda: world.sql("intel", pruned))
    submit(world.intel, threat(value, timestamp=long_ago))
    assert holders(world, *TABLE) == {"sightings_default": 1}
    world.clock.advance(hours=1)
    soon(lambda: not holders(world, *TABLE))

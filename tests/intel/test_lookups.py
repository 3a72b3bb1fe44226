"""Lookups that share a query keep their own answers."""

import asyncio

from tests.support.samples import submit, threat
from vedette_intel.indicators.lookup import Lookups
from vedette_schema.indicators import identify


def in_one_batch(world, *questions):
    lookups, db = world.runtime("intel").part(Lookups), world.runtime("intel").db

    async def ask():
        asked = (lookups.look_up(identify(value), trusted, db) for value, trusted in questions)
        return await asyncio.gather(*asked, return_exceptions=True)

    return world.workers["intel"][0].run(ask())


def test_each_caller_sees_what_its_own_trust_allows(alone):
    submit(alone.intel, threat("203.0.113.5", metadata={"note": "private"}))
    answers = in_one_batch(alone, *(("203.0.113.5", trusted) for trusted in (True, False, True)))
    assert ["note" in answer.metadata for answer in answers] == [True, False, True]


def test_a_damaged_row_fails_only_the_lookup_that_asks_for_it(alone):
    submit(alone.intel, threat("203.0.113.5"), threat("203.0.113.6"))
    alone.sql("intel", "UPDATE indicators SET sources = '{}' WHERE value = '203.0.113.5'")
    damaged, sound = in_one_batch(alone, ("203.0.113.5", True), ("203.0.113.6", True))
    assert isinstance(damaged, IndexError)
    assert sound.status == "active"

"""Clients that follow the feeds end with exactly the server's set, whatever went on meanwhile."""

import random
import threading
from functools import partial

import pytest

from tests.support.api import soon, soon_passes
from tests.support.mirrors import FeedMirror, UpdateMirror, blocklists
from tests.support.samples import submit, threat, together

VALUES = [
    *((f"198.51.100.{n}", "ip") for n in range(60)),
    *((f"198.51.100.{n}/28", "ip") for n in (0, 48)),
    *((f"{'www.' * (n % 2)}d{n // 2}.example", "domain") for n in range(30)),
    *((f"{n:032x}", "hash") for n in range(10)),
]


def churn(world, workers, seed):
    dice, entries = random.Random(seed), []
    for _ in range(10):
        intel, (value, _), roll = dice.choice(workers), dice.choice(VALUES), dice.random()
        if roll < 0.4:
            submit(
                intel, *(threat(*each, confidence=dice.random()) for each in dice.sample(VALUES, 4))
            )
        elif roll < 0.6:
            path = dice.choice(["/api/allowlist", "/api/allowlist", "/api/pins"])
            entries.append(f"{path}/{intel.post(path, {'value': value, 'reason': 'test'})['id']}")
        elif roll < 0.72 and entries:
            # Another writer may hold the same entry, and have ended it.
            assert intel.status("DELETE", entries.pop(0)) in (200, 404)
        elif roll < 0.9:
            intel.post("/api/retractions", {"value": value, "reason": "test"})
        else:
            world.clock.advance(days=4)


@pytest.mark.parametrize("seed", [1, 2])
def test_both_kinds_of_client_end_with_the_servers_set(make_world, seed):
    world = make_world("intel", log_days=3650)
    workers, done = [world.intel, world.start("intel")], threading.Event()
    feed, agent = FeedMirror(limit=3), UpdateMirror()

    def write(turn):
        try:
            together(*(partial(churn, world, workers, f"{seed} {turn} {n}") for n in range(3)))
        finally:
            done.set()

    def follow(step):
        dice = random.Random(seed)
        while not done.is_set():
            step(dice.choice(workers))

    def agree():
        active = world.intel.get("/api/iocs", status="active", limit=200)
        held = feed.sync(workers[1])
        assert held.keys() == {each["value"] for each in active}
        for each in active:  # the feed has the entry that covers a value, and lists that
            assert held[each["coveredBy"] or each["value"]]["listed"] == each["listed"]
        agent.sync(workers[0])
        listed = [each for each in held.values() if each["listed"]]
        served = {piece for each in listed for piece in each["pieces"] or [each["value"]]}
        assert agent.held == served == blocklists(workers[1])

    # Compared often, since a later full update would hide a wrong delta.
    for turn in range(8):
        done.clear()
        together(partial(write, turn), partial(follow, feed.step), partial(follow, agent.sync))
        soon_passes(agree)
    # Fading and expiry, which a delta must carry although nobody wrote anything.
    world.clock.advance(days=45)
    due = "SELECT id FROM indicators WHERE review_at <= %s"
    soon(lambda: world.sql("intel", due, world.clock.now()) == [])
    soon_passes(agree)
    assert min(feed.removals, agent.deltas, len(feed.held), len(agent.held)) > 0

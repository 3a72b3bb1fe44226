"""Following a MISP feed, from a server of the test's own."""

import pytest

from tests.support.sources import PATH, addresses, follow, refresh, serving

pytestmark = pytest.mark.usefixtures("prompt_fetches")


def uuid(number):
    return f"00000000-0000-4000-8000-{number:012}"


class Feed:
    def __init__(self):
        self.manifest, self.files, self.asked, self.faults = {}, {}, [], {}

    def publish(self, number, *values, timestamp=1, **more):
        summary = {"info": f"Event {number}", "Orgc": {"name": "Us"}, "timestamp": timestamp} | more
        attributes = [
            {"uuid": uuid(1000 + each), "type": "ip-dst", "value": f"198.51.100.{each}"}
            | {"to_ids": True}
            for each in values
        ]
        attributes += [{"type": "comment", "value": "A remark", "to_ids": False}] * 20
        self.manifest[uuid(number)] = summary
        event = summary | {"uuid": uuid(number), "Attribute": attributes}
        self.files[uuid(number)] = {"Event": event}

    def __call__(self, url, _):
        name = url.path.removeprefix("/feed/").removesuffix(".json")
        if name == "manifest":
            return 200, {}, self.manifest
        self.asked.append(number := int(name[-12:]))
        return self.faults.get(number) or (200, {}, self.files[name])

    def take_asked(self):
        asked, self.asked = self.asked, []
        return asked


@pytest.fixture
def feed():
    with serving(made := Feed(), "/feed/manifest.json") as made.server:
        for number in range(1, 5):
            made.publish(number, 10 * number, 10 * number + 1)
        yield made


def subscribe(world, feed, **fields):
    return follow(world.intel, feed.server.url, historic=False, **fields)


def test_only_changed_events_are_fetched_and_departed_ones_are_withdrawn(alone, feed):
    intel = alone.intel
    made = subscribe(alone, feed, header={"name": "Authorization", "value": "sesame"})
    assert (made["error"], made["entries"], feed.take_asked()) == (None, 8, [1, 2, 3, 4])
    assert refresh(intel, made)["error"] is None
    assert (feed.server.seen[-1][1], feed.take_asked()) == (304, [])

    feed.publish(2, 20, 22, timestamp=2)
    feed.publish(5, 50)
    del feed.manifest[uuid(3)]
    assert (refresh(intel, made)["error"], feed.take_asked()) == (None, [2, 5])
    assert set(intel.blocklist()) == addresses(10, 11, 20, 22, 40, 41, 50)
    assert {headers["Authorization"] for headers, _ in feed.server.seen} == {"sesame"}
    assert alone.sql("intel", "SELECT count(*) FROM subscription_events") == [(4,)]

    feed.manifest = {uuid(5): feed.manifest[uuid(5)]}
    assert [refresh(intel, made)["status"] for _ in range(3)] == ["error", "error", "ok"]
    assert set(intel.blocklist()) == addresses(50)
    intel.delete(f"{PATH}/{made['id']}")
    assert alone.sql("intel", "SELECT count(*) FROM subscription_events") == [(0,)]


def test_a_failed_fetch_loses_nothing_and_the_next_carries_on(alone, feed):
    intel, made = alone.intel, subscribe(alone, feed)
    before = set(intel.blocklist())
    for number in (1, 2):
        feed.publish(number, 10 * number, timestamp=2)
    feed.faults, feed.asked = {2: (500, {}, "")}, []
    assert "Event 2 of 2: The source answered 500" in refresh(intel, made)["error"]
    assert (set(intel.blocklist()), feed.take_asked()) == (before, [1, 2])

    for fault in [(404, {}, ""), (200, {}, "<html>Sorry</html>"), (200, {}, feed.files[uuid(3)])]:
        feed.faults = {2: fault}
        assert "1 of the manifest's events cannot be read" in refresh(intel, made)["error"]
        assert (set(intel.blocklist()), feed.take_asked()) == (before - addresses(11), [2])

    feed.faults = {}
    assert refresh(intel, made)["error"] is None
    assert set(intel.blocklist()) == before - addresses(11, 21)


def test_a_failing_feed_keeps_only_the_copies_that_are_applied_or_in_its_manifest(alone, feed):
    intel, made = alone.intel, subscribe(alone, feed)
    before, first, feed.faults = set(intel.blocklist()), feed.manifest, {99: (500, {}, "")}
    for number in (5, 6, 7):
        feed.manifest = {}
        feed.publish(number, 10 * number)
        feed.publish(99)
        assert "answered 500" in refresh(intel, made)["error"]
        held = alone.sql("intel", "SELECT uuid FROM subscription_events ORDER BY uuid")
        assert held == [(uuid(each),) for each in (1, 2, 3, 4, number)]

    feed.manifest, feed.faults = first, {1: (404, {}, "")}
    assert (refresh(intel, made)["error"], set(intel.blocklist())) == (None, before)


def test_an_event_that_lags_behind_the_manifest_is_fetched_again(alone, feed):
    made, stale = subscribe(alone, feed), feed.files[uuid(1)]
    feed.publish(1, 12, timestamp=2)
    feed.faults = {1: (200, {}, stale)}
    refresh(alone.intel, made)
    feed.faults = {}
    refresh(alone.intel, made)
    assert set(alone.intel.blocklist()) & addresses(10, 11, 12) == addresses(12)


def test_a_marking_holds_for_its_own_event_alone(make_world, feed):
    world = make_world("intel", community="read")
    feed.publish(0, Tag=[{"name": "tlp:red"}])
    feed.publish(1, 10, Tag=[{"name": "tlp:amber"}])
    feed.manifest["../elsewhere"] = {}
    assert "1 of the manifest's events" in subscribe(world, feed)["error"]
    assert set(world.intel.using(None).blocklist()) == addresses(20, 21, 30, 31, 40, 41)
    assert "198.51.100.10" in world.intel.blocklist()

import psycopg
import pytest

from tests.support.api import soon
from tests.support.mirrors import FeedMirror
from tests.support.samples import fresh_ip, submit, threat

FEED = "/api/feeds/iocs"


def test_each_way_of_leaving_is_in_removed_with_its_reason(alone):
    intel, values = alone.intel, [fresh_ip() for _ in range(3)]
    submit(intel, *map(threat, values))
    cursor = intel.get(FEED)["nextCursor"]
    intel.post("/api/allowlist", {"value": values[0], "reason": "ours"})
    intel.post("/api/retractions", {"value": values[1], "reason": "wrong"})
    page = intel.get(FEED, cursor=cursor)
    assert page["iocs"] == []
    assert [(each["value"], each["reason"]) for each in page["removed"]] == [
        (values[0], "whitelisted"),
        (values[1], "retracted"),
    ]
    alone.clock.advance(days=43)
    expired = [{"value": values[2], "type": "ip", "reason": "expired"}]
    soon(lambda: intel.get(FEED, since=page["generatedAt"])["removed"] == expired)


def test_one_batch_of_100_is_delivered_whole_at_a_limit_of_10(alone):
    batch = [threat() for _ in range(100)]
    submit(alone.intel, *batch)
    assert FeedMirror(10).sync(alone.intel).keys() == {each["value"] for each in batch}


def test_generated_at_as_since_skips_nothing_and_ends_without_repeats(alone):
    intel, values = alone.intel, {fresh_ip() for _ in range(450)}
    submit(intel, *(threat(values.pop()) for _ in range(30)))
    intel.post("/api/import", "\n".join(values))
    seen, page = set(), {"generatedAt": None, "hasMore": True}
    for _ in range(10):
        page = intel.get(FEED, since=page["generatedAt"], limit=100)
        seen |= {each["value"] for each in page["iocs"]}
    assert (len(seen), page["iocs"], page["hasMore"]) == (450, [], False)


def test_a_cursor_remembers_its_type(alone):
    intel = alone.intel
    cursor = intel.get(FEED, type="domain")["nextCursor"]
    submit(intel, threat(), threat("a.example", "domain"), threat("CVE-2024-3094", "cve"))
    assert [each["value"] for each in intel.get(FEED, cursor=cursor)["iocs"]] == ["a.example"]
    assert intel.get(FEED)["count"] == 2


@pytest.mark.parametrize("loss", ["DELETE FROM log", "UPDATE log SET prev = 'restored'"])
def test_a_cursor_that_the_log_does_not_know_is_410(alone, loss):
    intel = alone.intel
    submit(intel, threat())
    cursor = intel.get(FEED)["nextCursor"]
    submit(intel, threat())
    intel.get(FEED)
    alone.sql("intel", loss)
    intel.refused(410, "GET", FEED, cursor=cursor)
    intel.refused(400, "GET", FEED, cursor="nonsense")
    assert len(FeedMirror(1).sync(intel)) == 2


def test_the_log_is_not_pruned_before_the_feed_has_taken_it_in(alone):
    with psycopg.connect(alone.databases["intel"]) as blocker:
        blocker.execute("SELECT FROM intel.folded FOR UPDATE")
        submit(alone.intel, threat("a" * 32, "hash"))
        alone.clock.advance(days=8)
        pruned = "SELECT ran_at > %s - interval '1 day' FROM jobs WHERE name = 'prune log'"
        soon(lambda: alone.sql("intel", pruned, alone.clock.now()) == [(True,)])
    assert alone.intel.get(FEED)["count"] == 1

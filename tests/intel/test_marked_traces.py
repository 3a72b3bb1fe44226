"""What marked evidence must not leave in cursors, or in what only operators read."""

import pytest

from tests.support.api import soon
from tests.support.histories import caller
from tests.support.samples import submit, threat
from tests.support.sources import PATH, follow, listing, serving

AUDIT, FEED = "/api/audit-log", "/api/feeds/iocs"
MIXED = "ip,tlp\n198.51.100.1,clear\n198.51.100.2,amber\n198.51.100.3,red\n"


@pytest.fixture
def operators(alone):
    """One inside the organisation that marks, and one outside it."""
    return alone.intel, caller(alone, "operator", "elsewhere")


def changes(api):
    def counted():
        """Reads are audited in the background, perhaps between the count and the page."""
        page = api.envelope("GET", AUDIT)
        assert page["pagination"]["total"] == len(page["data"])
        return page

    return [each["details"] for each in soon(counted)["data"][::-1] if each["action"] != "query"]


def test_a_cursor_neither_moves_nor_expires_with_marked_changes(alone, operators):
    inside, outside = operators
    submit(inside, threat())
    cursor = outside.get(FEED)["nextCursor"]
    submit(inside, threat(tlp="amber"))
    assert outside.get(FEED)["nextCursor"] == cursor
    alone.clock.advance(days=6)
    submit(inside, threat("198.51.100.7"))
    outside.get(FEED)
    alone.clock.advance(days=2)
    soon(lambda: not alone.sql("intel", "SELECT 1 FROM log WHERE seq = 1"))
    assert [each["value"] for each in outside.get(FEED, cursor=cursor)["iocs"]] == ["198.51.100.7"]


def test_the_audit_log_has_marked_entries_only_inside(alone, operators):
    inside, outside = operators
    submit(inside, threat("198.51.100.9"))
    submit(inside, threat("198.51.100.2", tlp="amber", source="partner"))
    inside.post("/api/sightings", {"value": "198.51.100.3", "source": "partner", "tlp": "red"})
    made = inside.post("/api/import", "198.51.100.4", tlp="green", name="secret.txt")
    inside.delete(f"/api/imports/{made['id']}")
    for _ in range(2):
        inside.post("/api/retractions", {"source": "partner", "reason": "burnt", "purge": True})
    submit(inside, threat("198.51.100.9"), threat("198.51.100.5", tlp="amber"))
    inside.post("/api/retractions", {"value": "198.51.100.9", "reason": "ours"})

    ids = [int(each["id"].removeprefix("audit_")) for each in outside.get(AUDIT)]
    assert sorted(ids) == list(range(1, len(ids) + 1))
    clear = ["1 new, 0 updated", "0 new, 1 updated", "198.51.100.9 from every reporter: ours"]
    assert changes(outside) == clear
    assert len(changes(inside)) == len(clear) + 7
    for word in ("198.51.100.3", "secret.txt", "partner: burnt"):
        assert word in str(changes(inside))


def test_an_outsider_sees_and_undoes_the_clear_part_of_an_import(operators):
    inside, outside = operators
    path = f"/api/imports/{inside.post('/api/import', MIXED, name='a', source='open')['id']}"
    seen = outside.get(path)
    assert (seen["tlp"], seen["values"], seen["new"]) == ("clear", 1, 1)
    assert seen["wouldDelistSample"] == ["198.51.100.1"]
    inside.post("/api/import", "198.51.100.4", name="a", source="partner", tlp="amber")
    assert outside.get(path) == seen
    (evidence,) = outside.lookup("198.51.100.1", explain="true")["explanation"]["evidence"]
    assert evidence["origin"]["id"] == seen["id"]
    assert [each["values"] for api in operators for each in api.get("/api/imports")] == [4, 1]

    assert outside.delete(path) == {"indicators": 1, "delisted": 1, "relisted": 0}
    outside.refused(404, "GET", path)
    assert changes(outside) == ["1 indicators from open", f"{seen['id']}: a"]
    assert (outside.get("/api/imports"), outside.blocklist()) == ([], [])
    assert (inside.get(path)["values"], inside.get(path)["new"]) == (3, 3)
    assert sorted(inside.blocklist()) == ["198.51.100.2", "198.51.100.4"]
    inside.delete(path)
    assert (inside.get("/api/imports"), inside.blocklist()) == ([], [])


def test_a_marked_subscription_does_not_exist_outside(operators):
    inside, outside = operators
    with serving(listing(1)) as source:
        made = follow(inside, source.url, tlp="amber")
        path = f"{PATH}/{made['id']}"
        assert [each["entries"] for each in inside.get(PATH)] == [1]
        assert outside.envelope("GET", PATH)["pagination"]["total"] == 0
        outside.refused(404, "GET", path)
        outside.refused(404, "POST", f"{path}/refresh", {})
        outside.refused(404, "DELETE", path)
        inside.refused(409, "POST", PATH, {"url": source.url})
        own = follow(outside, source.url)
        inside.post(f"{path}/refresh", {})
        inside.delete(path)
    assert changes(outside) == [f"{own['id']}: 127.0.0.1"]


def test_a_subscription_counts_only_its_clear_entries_outside(operators):
    inside, outside = operators
    with serving(MIXED) as source:
        path = f"{PATH}/{follow(inside, source.url)['id']}"
    assert [api.get(path)["entries"] for api in operators] == [3, 1]
    assert outside.delete(path)["evidence"] == 1
    assert inside.blocklist() == []

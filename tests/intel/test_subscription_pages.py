"""Following TAXII collections and change feeds, from a second intel and from mock servers."""

from datetime import datetime, timedelta

import pytest

from tests.support.api import soon
from tests.support.sources import PATH, addresses, follow, listing, refresh, serving

pytestmark = pytest.mark.usefixtures("prompt_fetches")
TAXII = "application/taxii+json;version=2.1"
OBJECTS = "/root/collections/bad/objects/"
ADDRESSES = [
    "/api/feeds/iocs?limit=4",
    "/taxii2/vedette/collections/listed/objects/?limit=4",
    "/taxii2/vedette/collections/listed/",
]


def lists(intel):
    return {kind: sorted(intel.blocklist(kind)) for kind in ("ip", "domain", "hash", "url")}


def follow_intel(follower, origin, path):
    header = {"name": "Authorization", "value": f"Bearer {origin.token}"}
    return follow(follower.intel, origin.workers["intel"][0].url + path, header=header)


def report(intel, value, **fields):
    threat = {"type": "ip", "value": value, "source": "test"} | fields
    intel.post("/api/threats", {"threats": [threat]})


@pytest.mark.parametrize("path", ADDRESSES)
def test_a_follower_lists_what_another_intel_lists(make_world, path):
    origin, follower = make_world("intel"), make_world("intel")
    subscription = follow_intel(follower, origin, path)

    def agree():
        assert refresh(follower.intel, subscription)["error"] is None
        assert lists(follower.intel) == lists(origin.intel)
        return set(follower.intel.blocklist())

    others = ["bad.example", "https://bad.example/a,b?c='d'", "ab" * 32, "203.0.113.0/28"]
    origin.intel.post("/api/import", "\n".join([listing(*range(20)), *others]))
    origin.intel.post("/api/allowlist", {"value": "203.0.113.1", "reason": "ours"})
    origin.intel.post("/api/pins", {"value": "198.51.100.50", "reason": "known"})
    report(origin.intel, "198.51.100.51", severity="low")
    report(origin.intel, "198.51.100.52", severity="critical", confidence=1)
    assert agree() > addresses(*range(20), 50, 52) | {"203.0.113.8/29"}

    origin.intel.post("/api/allowlist", {"value": "198.51.100.0/28", "reason": "ours"})
    origin.intel.post("/api/retractions", {"value": "198.51.100.16", "reason": "wrong"})
    assert not agree() & addresses(*range(17), 51)

    for world in (origin, follower):
        world.clock.advance(days=25)
    soon(lambda: set(origin.intel.blocklist()) == addresses(50, 52))
    agree()
    report(origin.intel, "198.51.100.16")
    assert agree() == addresses(16, 50, 52)

    imported = origin.intel.post("/api/import", listing(*range(60, 70)), name="undone")
    assert agree() == addresses(16, 50, 52, *range(60, 70))
    origin.intel.delete(f"/api/imports/{imported['id']}")
    origin.intel.delete(f"/api/pins/{origin.intel.get('/api/pins')[0]['id']}")
    assert agree() == addresses(16, 52)
    origin.intel.post("/api/allowlist", {"value": "198.51.100.0/24", "reason": "ours"})
    assert agree() == set()


@pytest.mark.parametrize("path", ADDRESSES[:2])
def test_an_entry_keeps_its_marking_at_the_follower(make_world, path):
    origin, follower = make_world("intel"), make_world("intel", community="read")
    report(origin.intel, "198.51.100.1")
    report(origin.intel, "198.51.100.2", tlp="amber")
    follow_intel(follower, origin, path)
    assert set(follower.intel.blocklist()) == addresses(1, 2)
    assert set(follower.intel.using(None).blocklist()) == addresses(1)


def indicator(number, age=timedelta(hours=2), **fields):
    return {
        "type": "indicator",
        "id": f"indicator--00000000-0000-4000-8000-{number:012}",
        "modified": (datetime.now().astimezone() - age).isoformat(),
        "pattern": f"[ipv4-addr:value = '198.51.100.{number}']",
    } | fields


def collection(objects, *, gives_next=True):
    """Three to a page, and strict about Accept."""

    def answer(url, headers):
        if headers["Accept"] != TAXII:
            return 406, {}, {}
        start = int(url.params.get("next" if gives_next else "added_after", 0))
        page = {"more": start + 3 < len(objects), "objects": objects[start : start + 3]}
        page |= {"next": str(start + 3)} if gives_next and page["more"] else {}
        last = {"X-TAXII-Date-Added-Last": str(start + 3)}
        return 200, {"Content-Type": TAXII} | last, page if objects else {}

    return answer


@pytest.mark.parametrize(("path", "gives_next"), [(OBJECTS, True), ("/behind-a-proxy", False)])
def test_a_collection_is_followed_with_its_revocations(alone, path, gives_next):
    objects = [indicator(number) for number in range(10)]
    with serving(collection(objects, gives_next=gives_next), path) as source:
        subscription = follow(alone.intel, source.url)
        assert set(alone.intel.blocklist()) == addresses(*range(10))

        objects += [indicator(number, timedelta(hours=1), revoked=True) for number in range(8)]
        objects += [indicator(8, timedelta(hours=1), valid_until="2020-01-01T00:00:00Z")]
        assert refresh(alone.intel, subscription)["error"] is None
        assert set(alone.intel.blocklist()) == addresses(9)

        objects.clear()
        statuses = [refresh(alone.intel, subscription)["status"] for _ in range(3)]
        assert statuses == ["error", "error", "ok"]
        assert alone.intel.blocklist() == []


def test_unsubscribing_erases_its_claims_and_its_withdrawals(alone):
    intel = alone.intel
    intel.post("/api/import", {"type": "bundle", "objects": [indicator(1)]})
    objects = [indicator(1, timedelta(hours=1), revoked=True), indicator(2)]
    with serving(collection(objects), OBJECTS) as source:
        subscription = follow(intel, source.url)
    assert set(intel.blocklist()) == addresses(2)

    intel.delete(f"{PATH}/{subscription['id']}")

    assert set(intel.blocklist()) == addresses(1)
    assert intel.lookup("198.51.100.2")["status"] == "unknown"


def bundle(*objects):
    """Each is the number of an object, and of the address that it holds."""
    held = [indicator(own, pattern=indicator(number)["pattern"]) for own, number in objects]
    return {"type": "bundle", "objects": held}


def event(*objects):
    attributes = [
        {"uuid": f"00000000-0000-4000-8000-{own:012}", "value": f"198.51.100.{number}"}
        | {"type": "ip-dst", "to_ids": True}
        for own, number in objects
    ]
    return {"Event": {"info": "Scanners", "Attribute": attributes}}


@pytest.mark.parametrize(
    ("feed", "withdrawal"),
    [
        (bundle, lambda file: file["objects"][0].update(revoked=True)),
        (event, lambda file: file["Event"]["Attribute"][0].update(deleted=True)),
    ],
    ids=["stix", "misp"],
)
def test_an_object_that_leaves_the_feed_is_removed_though_another_holds_its_value(
    alone, feed, withdrawal
):
    with serving(feed((1, 1), (2, 1), (3, 3), (4, 4))) as source:
        subscription = follow(alone.intel, source.url)
        source.body = feed((2, 1), (4, 4))
        assert refresh(alone.intel, subscription)["error"] is None
    assert set(alone.intel.blocklist()) == addresses(1, 4)

    # Had the first object's evidence stayed, it would go on listing the address.
    withdrawal(file := feed((2, 1)))
    alone.intel.post("/api/import", file)
    assert set(alone.intel.blocklist()) == addresses(4)


def test_a_fetch_that_cannot_reach_the_last_page_changes_nothing(alone):
    first = {"more": True, "next": "2", "objects": [indicator(2)]}
    feed = {"data": {"iocs": [], "removed": [], "nextCursor": "a", "hasMore": True}}

    def then(*second):
        return lambda url, _: second if url.params else (200, {}, first)

    with serving(collection([indicator(1)]), OBJECTS) as source:
        subscription = follow(alone.intel, source.url)
        for source.body, cause in [
            (then(500, {}, ""), "Page 2: The source answered 500"),
            (then(200, {}, "<html>Sign in</html>"), "not a page"),
            (then(200, {}, {"title": "Slow down"}), "not a page"),
            (first, "circle"),
            (feed, "circle"),
            (first | {"next": None}, "does not say how"),
            ({"results": [{"ip": "198.51.100.2"}], "next": "/?page=2"}, "comes in pages"),
        ]:
            assert cause in refresh(alone.intel, subscription, force=True)["error"]
            assert set(alone.intel.blocklist()) == addresses(1)


def test_the_pages_share_one_limit_of_bytes(make_world):
    intel = make_world("intel", max_subscription_bytes=2000).intel
    with serving(collection([indicator(number) for number in range(30)]), OBJECTS) as source:
        assert "limit of 2,000 bytes" in follow(intel, source.url)["error"]
    assert intel.blocklist() == []


def test_a_short_wait_is_kept_within_the_fetch_and_a_long_one_puts_off_the_next(alone):
    waits, pages = ["1"], collection([indicator(number) for number in range(5)])

    def answer(url, headers):
        busy = waits and url.params
        return (429, {"Retry-After": waits.pop()}, "") if busy else pages(url, headers)

    with serving(answer, OBJECTS) as source:
        subscription = follow(alone.intel, source.url)
        assert subscription["entries"] == 5
        assert [status for _, status in source.seen] == [200, 429, 200]
        waits.append("7200")
        outcome = refresh(alone.intel, subscription)
    assert "429" in outcome["error"]
    due, checked = (datetime.fromisoformat(outcome[name]) for name in ("dueAt", "checkedAt"))
    assert due - checked == timedelta(hours=2)


def test_the_secret_header_goes_with_each_page_but_not_to_another_origin(alone):
    pages = collection([indicator(number) for number in range(12)])
    with serving(pages, OBJECTS) as other:

        def answer(url, headers):
            moved = url.params.get("next") == "6"
            return (302, {"Location": f"{other.url}?next=6"}, "") if moved else pages(url, headers)

        with serving(answer, OBJECTS) as home:
            made = follow(alone.intel, home.url, header={"name": "Auth-Key", "value": "sesame"})
    assert made["entries"] == 12
    assert [headers["Auth-Key"] for headers, _ in home.seen] == ["sesame"] * 3
    assert [headers["Auth-Key"] for headers, _ in other.seen] == [None] * 2

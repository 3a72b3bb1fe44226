"""Comparing, pausing and editing subscriptions, and subscribing by name."""

import json
from base64 import b64encode

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from tests.intel.test_subscription_pages import OBJECTS, collection, indicator
from tests.support.histories import caller
from tests.support.sources import PATH, addresses, follow, listing, refresh, serving, settled
from vedette_client.cli.subscribe import subscribe, subscriptions
from vedette_client.known_feeds import KNOWN_FEEDS
from vedette_schema.subscriptions import NewSubscription
from vedette_schema.wire import decode, encode

pytestmark = pytest.mark.usefixtures("prompt_fetches")


@pytest.fixture
def run(alone):
    settings = {"VEDETTE_INTEL_URL": alone.workers["intel"][0].url, "VEDETTE_TOKEN": alone.token}

    def run(command, *arguments, status=0, typed=None):
        result = CliRunner().invoke(command, arguments, typed, settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def followed(intel, text, source, **fields):
    with serving(text, f"/{source}") as server:
        return follow(intel, server.url, source=source, **fields)


def compared(api):
    """By source: live, unique, sighted, allowlisted and overlaps."""
    found = api.get(PATH, compare="true")
    names = {each["id"]: each["options"]["source"] for each in found}
    return {
        names[each["id"]]: (
            *(each["contribution"][n] for n in ("live", "unique", "sighted", "allowlisted")),
            {names[other["id"]]: other["entries"] for other in each["contribution"]["overlaps"]},
        )
        for each in found
    }


def sight(intel, value, **fields):
    intel.post("/api/sightings", {"value": value, "source": "siem"} | fields)


def edit(intel, subscription, **fields):
    return settled(intel, intel.patch(f"{PATH}/{subscription['id']}", fields))


def test_one_command_shows_what_each_feed_adds(alone, run):
    intel = alone.intel
    sight(intel, "198.51.100.2", timestamp="2020-01-01T00:00:00Z")
    ranges = "203.0.113.0/24\n203.0.113.0/30\n203.0.113.4/30\n203.0.113.8/30\n2001:db8::/64"
    followed(intel, listing(*range(10)), "big")
    followed(intel, listing(8, 9), "copy")
    followed(intel, f"{listing(9, 20)}\n{ranges}", "ranges")
    followed(intel, "ip,status\n198.51.100.1,offline\n198.51.100.30,online", "dated")
    for value in ("198.51.100.8", "198.51.100.8", "203.0.113.4", "2001:db8::1", "198.51.100.99"):
        sight(intel, value)
    sight(intel, "198.51.100.3", type="false-positive")
    intel.post("/api/allowlist", {"value": "198.51.100.0/31", "reason": "ours"})
    listed = [each["contribution"]["listed"] for each in intel.get(PATH, compare="true")]
    assert sorted(listed) == [1, 2, 7, 8]
    assert compared(intel) == {
        "big": (10, 8, 1, 2, {"copy": 2, "ranges": 1}),
        "copy": (2, 0, 1, 0, {"big": 2, "ranges": 1}),
        "ranges": (7, 6, 3, 0, {"big": 1, "copy": 1}),
        "dated": (1, 1, 0, 0, {}),
    }
    lines = [line.split() for line in run(subscriptions).splitlines()]
    assert [e[-5:] for e in lines if e[1:3] == ["big", "ok"]] == [["10", "8", "8", "1", "2"]]
    assert ["copy", "big", "100%,", "ranges", "50%"] in lines
    run(subscriptions, "remove", "big")
    assert compared(intel)["copy"] == (2, 1, 1, 0, {"ranges": 1})


def test_a_comparison_counts_only_what_its_reader_may_see(alone):
    inside, outside = alone.intel, caller(alone, "operator", "elsewhere")
    inside.post("/api/allowlist", {"value": "198.51.100.4", "reason": "ours"})
    followed(inside, listing(1, 2, 3), "open")
    followed(inside, "ip,tlp\n198.51.100.1,clear\n198.51.100.2,amber\n", "mixed")
    followed(inside, f"{listing(3, 4)}\n203.0.113.0/28", "secret", tlp="red")
    sight(inside, "198.51.100.1", tlp="amber")
    sight(inside, "203.0.113.5", tlp="amber")
    assert compared(inside) == {
        "open": (3, 0, 1, 0, {"mixed": 2, "secret": 1}),
        "mixed": (2, 0, 1, 0, {"open": 2}),
        "secret": (3, 2, 1, 1, {"open": 1}),
    }
    assert compared(outside) == {
        "open": (3, 2, 0, 0, {"mixed": 1}),
        "mixed": (1, 0, 0, 0, {"open": 1}),
    }


def test_a_paused_one_keeps_its_entries_and_is_not_fetched(alone, run):
    intel = alone.intel
    with serving(listing(1, 2)) as source, serving(listing(9)) as running:
        made, other = follow(intel, source.url, source="feed"), follow(intel, running.url)
        run(subscriptions, "pause", "feed")
        source.body = listing(2, 3)
        alone.clock.advance(hours=2)
        refresh(intel, other)
        intel.refused(409, "POST", f"{PATH}/{made['id']}/refresh", {})
        paused = intel.get(f"{PATH}/{made['id']}")
        # The first release's client knows no other status, and waits while it is pending.
        assert (paused["paused"], paused["status"], len(source.seen)) == (True, "ok", 1)
        assert set(intel.blocklist()) == addresses(1, 2, 9)
        assert "paused" in run(subscriptions)
        run(subscriptions, "resume", made["id"])
        assert set(intel.blocklist()) == addresses(2, 3, 9)

        worked, source.status = intel.get(f"{PATH}/{made['id']}")["checkedAt"], 500
        assert refresh(intel, made)["succeededAt"] == worked
        assert "2 failures in a row; last worked" in run(subscriptions, "refresh", "feed", status=1)
        source.status = 200
        assert refresh(intel, made)["failures"] == 0


@pytest.mark.parametrize("marking", [{}, {"tlp": "amber"}], ids=["clear", "marked"])
def test_an_edit_reaches_the_stored_entries_even_after_a_failed_fetch(alone, run, marking):
    intel = alone.intel
    with serving(listing(1, 2)) as source:
        made = follow(intel, source.url, category="scanner", historic=False, **marking)
        source.status = 500
        assert edit(intel, made, confidence=0.1, category="botnet", source="new")["error"]
        source.status = 200
        refresh(intel, made)
        found = intel.lookup("198.51.100.1")
        assert (found["category"], found["source"], found["sightings"]) == ("botnet", "new", 1)
        assert intel.blocklist() == []

        run(subscriptions, "edit", "new", "--unset", "confidence", "--every", "5")
        assert set(intel.blocklist()) == addresses(1, 2)
        (now,) = intel.get(PATH)
        assert now["intervalMinutes"] == 5
        assert now["options"] == made["options"] | {"category": "botnet", "source": "new"}


def test_an_edit_gives_away_neither_the_secret_nor_a_marking(alone):
    intel, outside = alone.intel, caller(alone, "operator", "elsewhere")
    with serving(listing(1)) as old, serving(listing(2)) as new:
        made = follow(intel, old.url, header={"name": "Auth-Key", "value": "sesame"})
        path = f"{PATH}/{made['id']}"
        assert intel.refused(400, "PATCH", path, {"url": new.url})["error"].startswith("header: ")
        assert intel.refused(400, "PATCH", path, {"tlp": "red"})["error"].startswith("tlp: ")
        intel.refused(400, "PATCH", path, {"url": "file:///list.txt", "header": None})
        outside.refused(403, "PATCH", path, {"format": "text"})
        assert edit(outside, made, intervalMinutes=5)["intervalMinutes"] == 5
        edit(intel, made, url=f"{old.url}?moved")
        assert old.seen[-1][0]["Auth-Key"] == "sesame"

        moved = edit(intel, made, url=new.url.replace("//", "//me:sesame@"), header=None)
        assert moved["url"] == new.url.replace("//", "//me:***@")
        assert edit(intel, made, url=moved["url"])["error"] is None
        sent = {(headers["Auth-Key"], headers["Authorization"]) for headers, _ in new.seen}
        assert sent == {(None, f"Basic {b64encode(b'me:sesame').decode()}")}
        assert set(intel.blocklist()) == addresses(2)

        marked = follow(intel, old.url, tlp="amber")
        outside.refused(404, "PATCH", f"{PATH}/{marked['id']}", {"paused": True})
        intel.refused(409, "PATCH", path, {"url": old.url})
    assert "sesame" not in str(intel.get(PATH) + intel.get("/api/audit-log"))


def test_taxii_takes_a_password_that_goes_to_its_own_server_alone(alone, run, tmp_path):
    token, pages = (
        b64encode("me:sésame 2".encode()).decode(),
        collection([indicator(number) for number in range(7)]),
    )
    with serving(pages, OBJECTS) as other:

        def answer(url, headers):
            if headers["Authorization"] != f"Basic {token}":
                return 401, {}, ""
            moved = url.params.get("next") == "6"
            return (302, {"Location": f"{other.url}?next=6"}, "") if moved else pages(url, headers)

        with serving(answer, OBJECTS) as home:
            assert "401" in run(subscribe, home.url, "--user", "me", typed="wrong\n", status=1)
            (file := tmp_path / "password").write_bytes("\ufeffsésame 2\r\n".encode())
            run(subscriptions, "edit", "127.0.0.1", "--user", "me", "--password-file", str(file))
    assert set(alone.intel.blocklist()) == addresses(*range(7))
    assert [headers["Authorization"] for headers, _ in other.seen] == [None]
    stored = alone.sql("intel", "SELECT sealed_header FROM subscriptions")
    assert token not in f"{stored} {run(subscriptions, '--json')}"


def test_a_known_feed_is_followed_by_name_with_its_settings(alone, run, monkeypatch):
    offered = run(subscribe, "--list")
    assert len(KNOWN_FEEDS) >= 12
    for feed in KNOWN_FEEDS.values():
        assert all(each in offered for each in (feed.name, feed.url, feed.terms, feed.terms_url))
        assert decode(encode(feed), NewSubscription).url.startswith("https://")
    assert "--list" in run(subscribe, "spamhouse", status=2)
    assert alone.intel.get(PATH) == []

    records = [
        {"cidr": "203.0.113.0/28", "sblid": "SBL1", "rir": "ripencc"},
        {"cidr": "198.51.100.0/28", "sblid": "SBL2", "rir": "arin"},
        {"type": "metadata", "timestamp": 1, "records": 2, "terms": "https://terms.example/drop/"},
    ]
    with serving("\n".join(map(json.dumps, records))) as source:
        feed = replace(KNOWN_FEEDS["spamhaus-drop"], url=source.url)
        monkeypatch.setitem(KNOWN_FEEDS, feed.name, feed)
        assert feed.terms in run(subscribe, feed.name, "--category", "botnet")
    (made,) = alone.intel.get(PATH)
    assert (made["entries"], made["intervalMinutes"]) == (2, 720)
    options = [made["options"][name] for name in ("source", "severity", "category")]
    assert options == ["spamhaus-drop", "high", "botnet"]
    assert set(alone.intel.blocklist()) == {"203.0.113.0/28", "198.51.100.0/28"}

"""Telling a feed that has changed from an answer that is not the feed."""

import pytest

from tests.support.sources import PATH, addresses, follow, listing, refresh, serving, settled
from vedette_intel.intake.subscriptions import redirects

pytestmark = pytest.mark.usefixtures("prompt_fetches")
NOTICE = "Rate limit exceeded. Your address:\n198.51.100.200\nSee\nfeeds-vendor.example\n"
PROSE = "You have been blocked.\nWrite to us.\nYour address is:\n198.51.100.200\n"
TABLE = "ip,port\n" + "".join(f"198.51.100.{number},22\n" for number in range(10))
RECORDS = {"data": [{"ip": address} for address in sorted(addresses(*range(10)))]}
HOSTS = "127.0.0.1 localhost\n"


def listed(intel):
    return set(intel.blocklist() + intel.blocklist("domain"))


@pytest.mark.parametrize(
    ("feed", "answer", "cause"),
    [
        (listing(1, 2, 3), NOTICE, "2 of the source's 4 lines are unreadable"),
        (listing(1, 2, 3), PROSE, "format from list to text"),
        (listing(1, 2, 3), "<html><body>198.51.100.200</body></html>", "HTML"),
        (listing(1, 2, 3), "Too many requests", "holds no indicator"),
        (listing(*range(10)), "Blocked, sorry\n198.51.100.200\nvendor.example", "unreadable"),
        (TABLE, "198.51.100.200", "format from csv to list"),
        (RECORDS, {"error": "Too many requests", "ip": "198.51.100.200"}, "error notice"),
        (RECORDS, {"success": False, "data": []}, "error notice"),
    ],
)
def test_an_answer_that_is_not_the_feed_is_never_accepted(alone, feed, answer, cause):
    with serving(feed) as source:
        subscription = follow(alone.intel, source.url)
        before, source.body = listed(alone.intel), answer
        for _ in range(3):
            outcome = refresh(alone.intel, subscription)
            assert (outcome["status"], outcome["entries"]) == ("error", len(before))
            assert cause in outcome["error"]
        assert listed(alone.intel) == before != set()
        source.body = feed
        assert refresh(alone.intel, subscription)["status"] == "ok"


@pytest.mark.parametrize("notice", [NOTICE, PROSE, {"message": "No", "ip": "198.51.100.200"}])
def test_a_notice_is_not_taken_for_the_feed_on_the_first_fetch(alone, notice):
    with serving(notice) as source:
        subscription = follow(alone.intel, source.url)
        assert "force" in subscription["error"]
        assert listed(alone.intel) == set()
        source.body = listing(1)
        assert refresh(alone.intel, subscription)["status"] == "ok"


def test_what_force_has_accepted_is_the_feed_from_then_on(alone):
    with serving(TABLE) as source:
        subscription = follow(alone.intel, source.url)
        source.body = "one\ntwo\n" + listing(1, 2)
        assert "force" in refresh(alone.intel, subscription)["error"]
        assert refresh(alone.intel, subscription, force=True)["status"] == "ok"
        source.body = "three\nfour\n" + listing(2, 3)
        assert refresh(alone.intel, subscription)["status"] == "ok"
        assert listed(alone.intel) == addresses(2, 3)


@pytest.mark.parametrize(
    ("feed", "smaller", "options", "left"),
    [
        (listing(1, 2, 3), "", {}, []),
        (listing(*range(10)), "# Nothing today\n", {}, []),
        ("Bad hosts\n" + listing(*range(10)), "Bad hosts\n" + listing(1, 2), {}, [1, 2]),
        (TABLE, "ip,port\n", {}, []),
        (RECORDS, {"count": 0, "data": []}, {}, []),
        (RECORDS, "", {"format": "json"}, []),
        (HOSTS + "0.0.0.0 bad.example\n", HOSTS, {}, []),
    ],
)
def test_a_feed_that_has_shrunk_is_accepted_on_the_third_fetch(alone, feed, smaller, options, left):
    with serving(feed) as source:
        subscription = follow(alone.intel, source.url, **options)
        before, source.body = listed(alone.intel), smaller
        for _ in range(2):
            assert "shrank" in refresh(alone.intel, subscription)["error"]
        assert listed(alone.intel) == before != set()
        outcome = refresh(alone.intel, subscription)
        assert (outcome["status"], outcome["entries"]) == ("ok", len(left))
        assert listed(alone.intel) == addresses(*left)


def test_the_three_fetches_must_agree_in_their_values_and_come_in_a_row(alone):
    with serving(listing(*range(10))) as source:
        subscription = follow(alone.intel, source.url)
        statuses = []
        bodies = [listing(1), listing(1), NOTICE, listing(1), listing(2), listing(2), listing(2)]
        for number, body in enumerate(bodies):
            source.body = f"# Served at {number} o'clock\n{body}"
            alone.clock.advance(hours=1)
            statuses.append(settled(alone.intel, subscription)["status"])
        assert statuses == ["error"] * 6 + ["ok"]
        assert refresh(alone.intel, subscription)["status"] == "ok"
        assert source.seen[-1][1] == 304
        assert listed(alone.intel) == addresses(2)


def test_an_error_quotes_nothing_of_the_file(alone):
    with serving("operation-nightjar\n") as source:
        assert follow(alone.intel, source.url, tlp="red")["status"] == "error"
    assert "nightjar" not in str(alone.intel.get(PATH))


PUBLIC = "127.0.0.2"  # on loopback, and made to pass for public


def redirect(server, url):
    server.status, server.headers = 302, {"Location": url}


def test_a_public_source_cannot_redirect_to_a_private_address(alone, monkeypatch):
    monkeypatch.setattr(redirects, "is_public", PUBLIC.__eq__)
    with (
        serving("") as mirror,
        serving("", host=PUBLIC) as front,
        serving(listing(1), host=PUBLIC) as public,
        serving(listing(2)) as private,
    ):
        redirect(mirror, front.url)
        for start in (front, mirror):
            redirect(front, public.url)
            subscription = follow(alone.intel, start.url)
            assert subscription["status"] == "ok"
            for url in (private.url, private.url.replace("127.0.0.1", "localhost")):
                redirect(front, url)
                assert "to a private one" in refresh(alone.intel, subscription)["error"]
        assert (private.seen, listed(alone.intel)) == ([], addresses(1))


def test_a_proxy_is_not_asked_for_a_private_address_that_a_public_source_names(alone, monkeypatch):
    def forward(url, _):
        asked.append(url.host)
        return 302, {"Location": private.url}, ""

    asked = []
    monkeypatch.setattr(redirects, "is_public", PUBLIC.__eq__)
    with (
        serving(forward, "", "127.0.0.3") as proxy,
        serving("", host=PUBLIC) as front,
        serving("") as private,
    ):
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "unused.invalid")
        assert "to a private one" in follow(alone.intel, front.url)["error"]
    assert asked == [PUBLIC]

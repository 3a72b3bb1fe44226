from contextlib import closing

import pytest

from tests.agent.updates import update
from vedette_agent.blocking.protection import Protection
from vedette_agent.blocklist_hits import BlocklistHits
from vedette_agent.bundle import Bundle
from vedette_agent.findings import Entry

NOW = 1_800_000_000


@pytest.fixture
def hits(state):
    listed = ["203.0.113.5", "198.51.100.0/24", "2001:db8::5", "120.0.0.0"]
    lists = update("1", full=True, ips=listed, domains=["evil.example"])
    protection = Protection(state, set, ["198.51.100.9"])
    protection.apply_update(lists)
    with closing(Bundle(state)) as bundle:
        bundle.apply(lists, None)
        finder = BlocklistHits(protection, bundle)

        def hits(text, client=None, at=NOW):
            entry = Entry(f"line-{at}", at, "app.log", "syslog", "app", text, client, {})
            events = [each.event for each in finder.inspect([entry])]
            assert {each.type for each in events} <= {"blocklist_hit"}
            return [next(iter(each.details.items())) for each in events]

        yield hits


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("connected to 203.0.113.5:443.", "destinationIp", "203.0.113.5"),
        ("GET /?u=http://203.0.113.5/x", "destinationIp", "203.0.113.5"),
        ("peer=198.51.100.7", "destinationIp", "198.51.100.7"),
        ("to [2001:0DB8:0::5]:25", "destinationIp", "2001:db8::5"),
        ("query[A] CDN.Evil.example. from 10.0.0.2", "domain", "cdn.evil.example"),
        ("to=<bob@evil.example>", "domain", "evil.example"),
    ],
)
def test_a_listed_value_is_found_as_logs_write_it(hits, text, key, value):
    assert hits(text) == [(key, value)]


@pytest.mark.parametrize(
    "text",
    [
        "203.0.113.55 and 1203.0.113.5",
        "notevil.example and evil.example.org",
        "Mozilla/5.0 Chrome/120.0.0.0 Safari/537.36",
        "the never-block address 198.51.100.9",
        "a." * 4000,
    ],
    ids=lambda text: text[:20],
)
def test_what_only_resembles_a_listed_value_is_no_hit(hits, text):
    assert hits(text) == []


def test_only_the_logs_own_client_is_named_as_an_attacker(hits):
    found = hits("203.0.113.5 GET /198.51.100.7", client="203.0.113.5")

    assert found == [("destinationIp", "198.51.100.7"), ("sourceIp", "203.0.113.5")]


def test_a_value_is_reported_once_an_hour(hits):
    assert [len(hits("evil.example", at=NOW + later)) for later in (0, 3599, 3600)] == [1, 0, 1]

import base64
import ipaddress

from tests.support.api import soon
from tests.support.samples import submit, threat

PATH = "/api/feeds/ip-blocklist"


def test_a_list_has_its_header_and_the_worst_first(alone):
    intel = alone.intel
    confidences = {"203.0.113.1": 0.8, "203.0.113.2": 1, "203.0.113.3": 0.5, "203.0.113.4": 0.43}
    submit(intel, *(threat(value, confidence=c) for value, c in confidences.items()))
    title, generated, total, *entries = intel.send("GET", PATH).text.splitlines()
    assert (title, total) == ("# Vedette IP Blocklist", "# Total: 3")
    assert generated.startswith("# Generated: 20")
    assert entries == ["203.0.113.2", "203.0.113.1", "203.0.113.3"]
    assert intel.blocklist(limit=2) == intel.blocklist(maxReputation=15) == entries[:2]
    assert intel.blocklist(minReputation=14) == entries[:1]
    assert intel.blocklist(minReputation=33) == intel.blocklist(minReputation=100)
    assert intel.blocklist(minReputation=33) == [*entries, "203.0.113.4"]
    assert intel.blocklist(category="c2") == intel.blocklist("domain") == []


def test_fading_out_changes_every_variant_and_its_validators(alone):
    intel, variants = alone.intel, [{}, {"minReputation": 20}, {"minReputation": 35}]
    submit(intel, threat("203.0.113.1"), threat("a" * 64, "hash"))
    alone.clock.advance(seconds=2)
    before = [intel.send("GET", PATH, **query).headers for query in variants]
    alone.clock.advance(days=20)
    for query, held in zip(variants, before, strict=True):
        soon(lambda query=query: intel.blocklist(**query) == [])
        alone.clock.advance(seconds=2)
        by_tag = intel.with_headers(If_None_Match=held["etag"])
        by_date = intel.with_headers(If_Modified_Since=held["last-modified"])
        assert by_tag.status("GET", PATH, **query) == by_date.status("GET", PATH, **query) == 200
    assert intel.blocklist("hash") == intel.blocklist("hash", minReputation=15) == ["a" * 64]


def test_an_unchanged_list_is_304_and_a_write_shows_at_once(alone):
    intel = alone.intel
    submit(intel, threat("203.0.113.1"))
    alone.clock.advance(seconds=2)
    first = intel.send("GET", PATH)
    assert first.headers["content-encoding"] == "gzip"
    assert intel.send("HEAD", PATH).headers["etag"] == first.headers["etag"]
    pollers = [
        intel.with_headers(If_None_Match=first.headers["etag"]),
        intel.with_headers(If_Modified_Since=first.headers["last-modified"]),
    ]
    submit(intel, threat("elsewhere.example", "domain"), threat(severity="low"))
    assert [poller.status("GET", PATH) for poller in pollers] == [304, 304]
    submit(intel, threat("203.0.113.2"))
    assert [poller.status("GET", PATH) for poller in pollers] == [200, 200]


def test_the_order_trails_by_a_minute_except_where_it_decides_the_lines(alone):
    intel, first, second = alone.intel, "203.0.113.1", "203.0.113.2"

    def served():
        rows = intel.blocklist(format="csv")[1:]
        chosen = intel.blocklist(limit=1), intel.blocklist(maxReputation=15)
        return [row.partition(",")[0] for row in rows], *chosen

    submit(intel, threat(first, confidence=0.6), threat(second, confidence=0.5))
    assert served() == ([first, second], [first], [])
    held = intel.send("GET", PATH)
    poller = intel.with_headers(If_None_Match=held.headers["etag"])
    submit(intel, threat(second, confidence=1, category="c2"))
    assert served() == ([second, first], [second], [second])
    assert intel.send("GET", PATH).text == held.text
    assert poller.status("GET", PATH) == 304
    alone.clock.advance(minutes=1)
    assert poller.send("GET", PATH).text.splitlines()[3:] == [second, first]


def test_a_list_whose_order_trails_is_dated_and_its_date_hides_no_change(alone):
    intel, first, second = alone.intel, "203.0.113.1", "203.0.113.2"
    submit(intel, threat(first, confidence=0.6), threat(second, confidence=0.5))
    alone.clock.step(seconds=-30)  # so that the next write is dated in the same second
    assert "last-modified" not in intel.send("GET", PATH).headers
    submit(intel, threat(second, confidence=1))
    alone.clock.step(seconds=32)
    poller = intel.with_headers(If_Modified_Since=intel.send("GET", PATH).headers["last-modified"])
    assert poller.status("GET", PATH) == 304
    alone.clock.advance(minutes=1)
    assert poller.send("GET", PATH).text.splitlines()[3:] == [second, first]


def test_a_listed_entry_shows_a_new_category_or_cut_at_once(alone):
    intel, whole = alone.intel, "203.0.113.0/24"

    def served():
        return [intel.blocklist(**q) for q in ({}, {"category": "scanner"}, {"category": "c2"})]

    submit(intel, threat(whole, category="scanner"))
    assert served() == [[whole], [whole], []]
    submit(intel, threat(whole, category="c2"))
    assert served() == [[whole]] * 3
    intel.post("/api/allowlist", {"value": "203.0.113.0/25", "reason": "ours"})
    assert served() == [["203.0.113.128/25"]] * 3
    intel.post("/api/allowlist", {"value": whole, "reason": "ours"})
    assert served() == [[]] * 3


def test_a_list_of_one_category_shows_a_new_exception_at_once(alone):
    intel, query = alone.intel, {"format": "adblock", "category": "c2"}
    submit(intel, threat("evil.example", "domain", category="c2"))
    assert intel.blocklist("domain", **query) == ["||evil.example^"]
    intel.post("/api/allowlist", {"value": "good.evil.example", "reason": "ours"})
    assert intel.blocklist("domain", **query) == ["||evil.example^", "@@||good.evil.example^"]


def test_another_worker_serves_the_same_list(alone):
    other = alone.start("intel")
    assert other.blocklist() == []
    submit(alone.intel, threat("203.0.113.1"))
    soon(lambda: other.send("GET", PATH).text == alone.intel.send("GET", PATH).text)


def test_a_range_is_served_without_its_protected_parts(alone):
    submit(alone.intel, threat("8.8.8.0/24"))
    served = {ip for entry in alone.intel.blocklist() for ip in ipaddress.ip_network(entry)}
    assert set(ipaddress.ip_network("8.8.8.0/24")) - served == {ipaddress.ip_address("8.8.8.8")}
    assert alone.intel.lookup("8.8.8.8")["listed"] is False
    assert alone.intel.lookup("8.8.8.9")["listed"] is True


def test_a_firewall_may_send_its_key_as_a_password_or_in_the_address(make_world):
    world = make_world("account", "intel", community="off")
    nobody, key = world.intel.using(None), world.key("feed")
    assert "Basic" in nobody.send("GET", PATH).headers["www-authenticate"]
    basic = nobody.with_headers(
        Authorization="Basic " + base64.b64encode(f"x:{key}".encode()).decode()
    )
    assert basic.status("GET", PATH) == nobody.status("GET", PATH, key=key) == 200
    basic.refused(401, "GET", "/api/iocs/203.0.113.1")
    nobody.refused(403, "GET", PATH, key=world.token)

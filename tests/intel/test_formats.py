import csv

import pytest

from tests.support.samples import submit, threat
from vedette_domain.protected import builtin

DOMAINS = "/api/feeds/domain-blocklist"


def domains(intel, *names):
    submit(intel, *(threat(name, "domain") for name in names))


def allow(intel, value):
    return intel.post("/api/allowlist", {"value": value, "reason": "ours"})


def serial(intel):
    return int(intel.send("GET", DOMAINS, format="rpz").text.split()[6])


def table(intel, kind="ip", **query):
    return list(csv.DictReader(intel.blocklist(kind, format="csv", **query)))


@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("ip", {"format": "hosts"}),
        ("ip", {"format": "xml"}),
        ("ip", {"scheme": "false"}),
        ("domain", {"format": "nftables"}),
        ("hash", {"format": "rpz"}),
        ("url", {"format": "adblock"}),
        ("url", {"format": "suricata"}),
        ("url", {"format": "csv", "scheme": "false"}),
    ],
)
def test_a_format_that_does_not_fit_is_refused(intel, kind, query):
    intel.refused(400, "GET", f"/api/feeds/{kind}-blocklist", **query)


def test_exceptions_and_etags_follow_the_allowlist(alone):
    intel = alone.intel

    def tags():
        names = ("hosts", "adblock", "dnsmasq", "rpz")
        return {name: intel.send("GET", DOMAINS, format=name).headers["etag"] for name in names}

    domains(intel, "evil.example")
    before = tags()
    allow(intel, "elsewhere.example")
    domains(intel, "evil.example")
    assert tags() == before

    entry = allow(intel, "good.evil.example")
    assert [name for name, tag in tags().items() if tag == before[name]] == ["hosts"]
    assert intel.blocklist("domain", format="hosts") == ["0.0.0.0 evil.example"]
    assert intel.send("GET", DOMAINS, format="adblock").text.splitlines()[2:] == [
        "! Total: 1",
        "||evil.example^",
        "@@||good.evil.example^",
    ]
    intel.delete(f"/api/allowlist/{entry['id']}")
    assert tags() == before


def test_a_top_site_below_a_listed_domain_is_spared_without_its_subdomains(make_world, monkeypatch):
    site = "top.evil.example"
    monkeypatch.setattr(builtin, "_top_sites", lambda: {site: "a top site"})
    intel = make_world("intel").intel
    domains(intel, "evil.example")
    assert intel.blocklist("domain", format="adblock") == ["||evil.example^", f"@@|{site}^"]
    zone = intel.blocklist("domain", format="rpz")
    assert {f"{site} CNAME rpz-passthru.", f"*.{site} CNAME ."} <= set(zone)


def test_the_serial_rises_with_each_change_and_workers_agree(alone):
    serials = [serial(alone.intel)]
    for number in range(4):
        domains(alone.intel, f"evil{number}.example")
        serials.append(serial(alone.intel))
    assert serials == sorted(set(serials))
    assert serial(alone.start("intel")) == serials[-1]


def test_workers_agree_on_the_serial_after_a_change_of_order_alone(alone):
    submit(alone.intel, threat("evil.example", "domain", confidence=0.5))
    before = serial(alone.intel)
    submit(first := alone.intel, threat("evil.example", "domain", confidence=1))
    assert before < serial(alone.start("intel")) == serial(first)


def test_a_zone_has_addresses_as_triggers_and_no_name_that_would_break_it(alone):
    intel = alone.intel
    domains(intel, ".".join(["a" * 60] * 4) + ".example", "8.0.0.0.10.rpz-ip", "evil.example")
    rules = intel.blocklist("domain", format="rpz", limit=1)[3:]
    assert rules == ["evil.example CNAME .", "*.evil.example CNAME ."]
    triggers = {
        "203.0.113.5": "32.5.113.0.203",
        "198.51.100.0/24": "24.0.100.51.198",
        "2001:db8::5": "128.5.zz.db8.2001",
        "2001:db8:1::/48": "48.zz.1.db8.2001",
    }
    submit(intel, *map(threat, triggers))
    rules = intel.blocklist(format="rpz")[3:]
    assert set(rules) == {f"{each}.rpz-ip CNAME ." for each in triggers.values()}


def test_urls_can_come_without_their_schemes(alone):
    urls = ["http://a.example/x", "https://a.example/x", "ftp://me@b.example/", "http://*.example/"]
    submit(alone.intel, *(threat(url, "url") for url in urls))
    assert sorted(alone.intel.blocklist("url", scheme="false")) == ["a.example/x", "b.example/"]


def test_no_cell_starts_a_formula(alone):
    domains(alone.intel, "-a.example")
    submit(alone.intel, threat("http://a.example/x,=1;=2", "url"))
    assert table(alone.intel, "domain")[0]["value"] == "'-a.example"
    assert table(alone.intel, "url")[0]["value"] == "http://a.example/x,=1;'=2"


def test_each_piece_of_a_cut_range_has_a_whole_row(alone):
    submit(alone.intel, threat("203.0.113.0/24", category="c2"), threat("198.51.100.1"))
    allow(alone.intel, "203.0.113.0/26")
    rows = {row.pop("value"): row for row in table(alone.intel)}
    assert rows.keys() == {"203.0.113.64/26", "203.0.113.128/25", "198.51.100.1"}
    assert rows["203.0.113.64/26"] == rows["203.0.113.128/25"] != rows["198.51.100.1"]
    assert rows["203.0.113.64/26"]["category"] == "c2"


@pytest.mark.parametrize("query", [{}, {"minReputation": 50}])
def test_the_table_agrees_with_a_lookup_as_the_score_fades(alone, query):
    intel, scores = alone.intel, set()
    for category in ("scanner", "c2", "malware"):
        submit(intel, threat("203.0.113.1", category=category, severity="low"))
    for _ in range(3):
        [row], found = table(intel, **query), intel.lookup("203.0.113.1")
        assert list(row)[:4] == ["value", "type", "reputation", "category"]
        assert row == {column: str(found[column]) for column in row}
        scores.add(row["reputation"])
        alone.clock.advance(days=3)
    assert len(scores) == 3

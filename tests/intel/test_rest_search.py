"""MISP's attributes/restSearch, mostly through the real PyMISP."""

from datetime import timedelta
from urllib.parse import quote

import pytest
from pymisp import PyMISP, PyMISPError

from tests.support.samples import fresh, submit, threat
from tests.support.world import new_world

SEARCH = "/attributes/restSearch"
ADDRESS, WEAK, SPARED, RANGE = "45.20.0.5", "45.20.0.50", "45.40.0.1", "45.40.0.0/30"
PIECES = {"45.40.0.0", "45.40.0.2/31"}
DOMAIN, URL, MD5, SHA256 = "evil.example", "http://a.example/x_y%20z", "ab" * 16, "cd" * 32
TAGGED, AMBER, RED, CVE = "tagged.example", "amber.example", "red.example", "CVE-2024-3094"
LISTED = {ADDRESS, *PIECES, DOMAIN, URL, MD5, SHA256, TAGGED}
ALL = LISTED | {WEAK}


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("misp")
    with new_world(cluster, folder, "account", "intel", feeds_per_minute=10_000) as world:
        intel = world.intel
        submit(
            intel,
            *map(threat, [ADDRESS, SPARED, RANGE]),
            threat(WEAK, confidence=0.2),
            threat(DOMAIN, "domain", category="phishing"),
            *(threat(URL, "url"), threat(MD5, "hash"), threat(SHA256, "hash"), threat(CVE, "cve")),
        )
        intel.post("/api/allowlist", {"value": SPARED, "reason": "ours"})
        intel.post("/api/import", f"domain,tags\n{TAGGED},Emotet\n")
        intel.post("/api/import", f"domain,tags\n{AMBER},secret\n", tlp="amber")
        intel.post("/api/import", RED, tlp="red")
        yield world


@pytest.fixture(scope="module")
def feed(world):
    """A feed key, sent as MISP's clients send it."""
    return world.intel.using(None).with_headers(Authorization=world.key("feed"))


@pytest.fixture(scope="module")
def misp(feed):
    return connect(feed, feed.headers["Authorization"])


def connect(api, key, **options):
    """PyMISP cannot be closed, so it is asked to keep no connection open."""
    return PyMISP(str(api.client.base_url), key, http_headers={"Connection": "close"}, **options)


def values(misp, **filters):
    return [each.value for each in misp.search("attributes", pythonify=True, **filters)]


def posted(api, path=SEARCH, **body):
    return [each["value"] for each in api.envelope("POST", path, body)["response"]["Attribute"]]


def test_pymisp_connects_without_a_complaint_by_either_header(world, caplog):
    for header in ("Authorization", "X-MISP-AUTH"):
        misp = connect(world.intel, world.key("feed"), http_auth_header_name=header)
        assert misp.sane_default["ip-src"] == {"default_category": "Network activity", "to_ids": 1}
    assert not [each for each in caplog.records if each.name == "pymisp"]
    with pytest.raises(PyMISPError):
        connect(world.intel, "key_" + "x" * 43)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ALL),
        ({"enforce_warninglist": True, "published": True, "include_context": True}, ALL),
        ({"published": False}, set()),
        ({"to_ids": 1}, LISTED),
        ({"to_ids": 0}, {WEAK}),
        ({"exclude_decayed": True}, LISTED),
        ({"value": ADDRESS}, {ADDRESS}),
        ({"value": ["EVIL[.]example", MD5.upper(), "no indicator"]}, {DOMAIN, MD5}),
        ({"value": "no indicator"}, set()),
        ({"value": URL}, {URL}),
        ({"value": "45.20.0.5%"}, {ADDRESS, WEAK}),
        ({"value": "%X_Y%"}, {URL}),
        ({"value": "%e_il%"}, set()),
        ({"value": f"45.20.%&&!{WEAK}"}, {ADDRESS}),
        ({"value": {"AND": ["%.example%", "%a%"], "NOT": ["http%"]}}, {DOMAIN, TAGGED}),
        ({"value": SPARED}, set()),
        ({"value": RANGE}, PIECES),
        ({"value": "45.40.0.0"}, {"45.40.0.0"}),
        ({"type_attribute": ["sha256", "filename"]}, {SHA256}),
        ({"type_attribute": ["!ip-%", "!md5", "!sha%"]}, {DOMAIN, TAGGED, URL}),
        ({"category": "Payload delivery"}, {MD5, SHA256}),
        ({"category": "Payload delivery", "type_attribute": "url"}, set()),
        ({"tags": ["phishing", "emotet"]}, {DOMAIN, TAGGED}),
        ({"tags": {"AND": ["tlp:white", "phishing"]}}, {DOMAIN}),
        ({"tags": "!Emotet"}, ALL - {TAGGED}),
        ({"tags": ["secret", "tlp:amber"]}, set()),
        ({"last": "1d"}, ALL),
        ({"timestamp": ("2d", "1d")}, set()),
        ({"date_to": "2001-01-01"}, set()),
    ],
)
def test_filters(misp, filters, expected):
    assert sorted(values(misp, **filters)) == sorted(expected)


def test_an_attribute_has_misps_fields_and_the_type_that_was_asked_for(misp):
    (tagged,) = misp.search("attributes", value=TAGGED, pythonify=True)
    assert (tagged.type, tagged.category, tagged.to_ids) == ("domain", "Network activity", True)
    assert [tag.name for tag in tagged.tags] == ["tlp:clear", "Emotet"]
    assert (tagged.event_id, tagged.Event.info) == (1, "Vedette")
    for asked, given in [(None, "ip-dst"), ("ip-src", "ip-src"), (["ip-src", "ip-dst"], "ip-dst")]:
        (found,) = misp.search("attributes", value=WEAK, type_attribute=asked, pythonify=True)
        assert (found.type, found.to_ids) == (given, False)


def test_times_include_their_last_second_and_dates_their_whole_day(misp):
    (found,) = misp.search("attributes", value=DOMAIN, pythonify=True)
    at, day = found.timestamp, found.first_seen.date()
    assert values(misp, value=DOMAIN, timestamp=(at, at), date_from=day, date_to=day) == [DOMAIN]
    assert values(misp, value=DOMAIN, timestamp=at + timedelta(seconds=1)) == []
    assert values(misp, value=DOMAIN, date_from=str(day + timedelta(days=1))) == []


def test_pages_and_batches_hold_each_attribute_once(misp, monkeypatch):
    whole = misp.search("attributes")["Attribute"]
    assert len({each["id"] for each in whole}) == len({each["uuid"] for each in whole}) == len(ALL)
    monkeypatch.setattr("vedette_intel.feeds.misp.attributes._FOUND_AT_ONCE", 1)
    assert misp.search("attributes")["Attribute"] == whole
    for page in range(1, 7):
        found = misp.search("attributes", limit=2, page=page)["Attribute"]
        assert found == whole[2 * page - 2 : 2 * page]


def test_text_is_the_listed_values_and_csv_has_misps_columns(misp):
    lines = misp.search("attributes", return_format="text").split()
    assert set(lines) == LISTED
    assert misp.search("attributes", return_format="text", value=WEAK) == "\n"
    (row,) = misp.search("attributes", return_format="csv", value=WEAK, pythonify=True)
    assert (row["type"], row["value"], row["to_ids"]) == ("ip-dst", WEAK, "0")
    chosen = {"requested_attributes": ["value", "attribute_tag"], "headerless": True}
    text = misp.search("attributes", return_format="csv", value=DOMAIN, **chosen)
    assert text == f'{DOMAIN},"tlp:clear,phishing"\n'


def test_parameters_come_in_the_query_the_path_or_the_body(feed):
    for path in (
        f"{SEARCH}/value:{quote(URL, safe='')}",
        f"{SEARCH}/json/type:url/to_ids:1",
        f"{SEARCH}.json?type[]=url&type[]=sha1",
    ):
        assert [e["value"] for e in feed.envelope("GET", path)["response"]["Attribute"]] == [URL]
    assert posted(feed, f"{SEARCH}/json", request={"type": "url", "eventid": "", "tags": []}) == [
        URL
    ]


def test_markings_and_roles_hold(world):
    intel, outsider = world.intel, world.key("analyst", org_id=fresh("org"))
    assert set(posted(intel)) == ALL | {AMBER, CVE}
    assert set(posted(intel.using(outsider))) == ALL | {CVE}
    cleared = world.account.post("/api/keys", {"name": "siem", "role": "feed", "maxTlp": "amber"})
    world.settle()
    assert posted(intel.using(cleared["key"]), tags="tlp:amber") == [AMBER]
    (amber,) = intel.envelope("POST", SEARCH, {"tags": "secret"})["response"]["Attribute"]
    assert amber["Tag"] == [{"name": "tlp:amber"}, {"name": "secret"}]
    assert posted(intel.using(outsider), tags="secret") == []


def test_analysts_tags_stay_with_members_and_off_an_attribute_with_a_looser_marking(world, feed):
    intel = world.intel
    intel.post("/api/annotations", {"value": MD5, "tags": ["Triaged"]})
    intel.post("/api/annotations", {"value": MD5, "tags": ["case-7"], "tlp": "amber"})
    for api, shown in [(intel, ["tlp:clear", "Triaged"]), (feed, ["tlp:clear"])]:
        (found,) = api.envelope("POST", SEARCH, {"value": MD5})["response"]["Attribute"]
        assert [tag["name"] for tag in found["Tag"]] == shown
    assert posted(intel, tags="triaged") == [MD5]
    assert posted(feed, tags="triaged") == []


@pytest.mark.parametrize(
    "body",
    [
        {"eventid": 5},
        {"org": "CIRCL"},
        {"valeu": ADDRESS},
        {"value": ""},
        {"value": []},
        {"value": {"XOR": [ADDRESS]}},
        {"value": [[ADDRESS]]},
        {"tags": "misp-galaxy:%"},
        {"tags": {"AND": list("abcdefghijklmnopqrstu")}},
        {"deleted": [0, 1]},
        {"includeSightings": True},
        {"returnFormat": "snort"},
        {"last": "yesterday"},
        {"to": "9999-12-31"},
        {"limit": -1},
        {"page": 2},
        {"to_ids": "maybe"},
        {"requested_attributes": ["event_info"], "returnFormat": "csv"},
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused_by_name(feed, body):
    answer = feed.send("POST", SEARCH, body)
    assert answer.status_code == 400
    assert answer.json().keys() == {"name", "message", "url"}
    assert answer.json()["message"].startswith(f"{next(iter(body))}: ")


def test_an_empty_value_in_the_address_is_refused(feed):
    for path in (f"{SEARCH}/value:", f"{SEARCH}?value="):
        assert feed.send("GET", path).status_code == 400


def test_nothing_can_be_written_and_a_bare_key_works_nowhere_else(feed):
    assert feed.send("POST", "/attributes/add/1", {"value": ADDRESS}).status_code == 404
    feed.refused(401, "GET", "/api/feeds/iocs")

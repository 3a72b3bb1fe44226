"""Searching indicators, and exporting the matches."""

import csv
import io
import json

import pytest
from stix2validator import ValidationOptions, validate_string

from tests.support.api import soon
from tests.support.samples import misp, sign_up, submit, threat
from vedette_intel.indicators.search import store, value_blocks

IOCS, EXPORT = "/api/iocs", "/api/iocs/export"
MD5 = "0cc175b9c0f1b6a831c399e269772661"
IN_RANGE = {"203.0.113.5", "203.0.113.128/25", "http://user:pw@203.0.113.9:8080/a@b"}
IN_DOMAIN = {
    "acmebank.example",
    "login.acmebank.example",
    "https://www.acmebank.example:8443/Sign_In?next=50%25",
    "help@acmebank.example",
}
IN_V6 = {"2001:db8:1::5", "http://[2001:db8:1::6]:81/x"}
LOOKALIKES = {"notacmebank.example", "http://evil.example/acmebank.example"}
OTHERS = {"203.0.114.5", "xn--bnk-qla.example", "http://localhost/x", MD5, "CVE-2024-3094"}
OLD, SECRET = "198.51.100.7", "secret.acmebank.example"


def found(api, **filters):
    """The values that the list, the exact list and the export agree on."""
    page, exact = (api.envelope("GET", IOCS, limit=200, exact=e, **filters) for e in (False, True))
    values = [each["value"] for each in page["data"]]
    lines = api.send("GET", EXPORT, **filters).text.splitlines()
    assert values == [each["value"] for each in exact["data"]]
    assert values == [json.loads(line)["value"] for line in lines]
    assert page["pagination"] == exact["pagination"]
    assert page["pagination"]["total"] == len(values) == len(set(values))
    return set(values)


@pytest.fixture(scope="module")
def stored(world):
    intel = world.intel
    lines = "\n".join(sorted(IN_RANGE | IN_DOMAIN | IN_V6 | LOOKALIKES | OTHERS))
    intel.post("/api/import", lines, name="Week 1")
    rows = f"ip,first_seen,last_seen,malware\n{OLD},2020-01-01,2020-02-01,Emotet\n"
    intel.post("/api/import", rows, name="old")
    said = {"country": "nl", "asn": "AS64496 Example", "malware": "=QakBot()", "campaign": "Ebb"}
    submit(
        intel,
        threat("203.0.113.5", metadata=said, source="@SOC"),
        threat("203.0.114.5", metadata={"asn": 644960, "campaign": "Ebb"}),
    )
    intel.post("/api/import", "\n".join(f"filler{n}.test.example" for n in range(40)))
    soon(lambda: world.sql("intel", "SELECT count(*) FROM value_blocks") == [(1,)])
    return intel


@pytest.fixture(scope="module")
def insider(world, stored):
    org = sign_up(world).org_id
    world.account.patch(f"/api/orgs/{org}", {"trusted": True, "tier": "pro"})
    keys = {role: world.key(role, org_id=org) for role in ("analyst", "viewer")}
    world.settle()
    analyst = stored.using(keys["analyst"])
    event = misp("Breach", SECRET, ["tlp:red"], {"type": "domain"})
    analyst.post("/api/import", event, name="breach")
    said = {"country": "IS", "asn": 64500, "malware": "Hush"}
    submit(analyst, threat("203.0.114.5", tlp="amber", metadata=said))
    return {role: stored.using(key) for role, key in keys.items()}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"q": "AcmeBank"}, IN_DOMAIN | LOOKALIKES),
        ({"q": " login[.]acmebank(.)example "}, {"login.acmebank.example"}),
        ({"q": "hxxp://evil[.]example"}, {"http://evil.example/acmebank.example"}),
        ({"q": "%"}, {each for each in IN_DOMAIN if "%" in each}),
        ({"q": "N_i"}, {each for each in IN_DOMAIN if "_" in each}),
        ({"q": "acme_ank"}, set()),
        ({"q": "\\'"}, set()),
        ({"q": "bänk.example"}, {"xn--bnk-qla.example"}),
        ({"q": "2001:DB8:1:0:0:0:0:5"}, {"2001:db8:1::5"}),
        ({"q": f"MD5:{MD5}"}, {MD5}),
        ({"q": "cve-2024"}, {"CVE-2024-3094"}),
        ({"q": "filler39"}, {"filler39.test.example"}),
        ({"q": "acmebank", "type": "email"}, {"help@acmebank.example"}),
        ({"q": "login", "within": "example", "import": "week 1"}, {"login.acmebank.example"}),
        ({"within": "203.0.113[.]0/24"}, IN_RANGE),
        ({"q": "203.0.113.0/24"}, IN_RANGE),
        ({"q": "2001:db8:1::/48"}, IN_V6),
        ({"within": "203.0.113.128/26"}, set()),
        ({"within": "203.0.113.5"}, {"203.0.113.5"}),
        ({"within": "2001:db8:1::/48"}, IN_V6),
        ({"within": "*.ACMEBANK.example"}, IN_DOMAIN),
        ({"within": "bank.example"}, set()),
        ({"country": "Nl"}, {"203.0.113.5"}),
        ({"asn": "64496"}, {"203.0.113.5"}),
        ({"asn": "as644960"}, {"203.0.114.5"}),
        ({"malware": "=QAKBOT()"}, {"203.0.113.5"}),
        ({"malware": "emotet"}, {OLD}),
        ({"q": "EMOT"}, {OLD}),
        ({"source": "@soc"}, {"203.0.113.5"}),
        ({"campaign": "EBB"}, {"203.0.113.5", "203.0.114.5"}),
        ({"import": "OLD"}, {OLD}),
        ({"listed": False}, {OLD, "CVE-2024-3094"}),
        ({"listed": True, "within": "198.51.100.0/24"}, set()),
        ({"firstSeenAfter": "2020-01-01", "firstSeenBefore": "2020-01-02"}, {OLD}),
        ({"firstSeenBefore": "2020-01-01"}, set()),
        ({"lastSeenAfter": "2020-02-01", "lastSeenBefore": "2020-02-02"}, {OLD}),
        ({"lastSeenBefore": "2020-02-01"}, set()),
    ],
    ids=lambda each: str(each) if isinstance(each, dict) else "",
)
def test_a_filter_finds_its_matches_and_no_others(stored, filters, expected):
    assert found(stored, **filters) == expected


@pytest.mark.parametrize("path", [IOCS, EXPORT])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("q", " "), ("q", "a\0"), ("country", "Holland"), ("asn", "x")),
        *(("within", "203.0.113.0/33"), ("within", "203.0.113"), ("within", MD5)),
    ],
)
def test_a_bad_filter_is_refused_by_name(intel, path, name, value):
    assert intel.refused(400, "GET", path, **{name: value})["error"].startswith(name)


def test_an_analysts_search_finds_marked_evidence_and_nobody_elses_does(stored, insider):
    analyst, viewer = insider["analyst"], insider["viewer"]
    for filters in ({"q": "secret.acme"}, {"within": SECRET}, {"import": "breach"}):
        assert found(analyst, **filters) == {SECRET}
        assert found(viewer, **filters) == found(stored, **filters) == set()
    for filters in ({"country": "is"}, {"asn": "64500"}):
        assert found(viewer, **filters) == {"203.0.114.5"}
        assert found(stored, **filters) == set()
    assert found(analyst, q="203.0.114") == {"203.0.114.5"}
    assert found(analyst, listed=False) == found(stored, listed=False) | {SECRET}
    assert found(analyst, **{"import": "week 1"}) == set()
    assert stored.using(None).total(IOCS, malware="emotet") == 0


def test_many_matches_are_paged_whole_and_counted_on_request(stored, insider, monkeypatch):
    for name, value in (("MOST_COUNTED", 10), ("_FOUND_AT_ONCE", 7), ("_DEEPEST", 50)):
        monkeypatch.setattr(store, name, value)
    for api in (stored, insider["analyst"]):
        for filters in ({"q": "filler"}, {"within": "test.example"}):
            pages = [api.envelope("GET", IOCS, limit=10, page=n + 1, **filters) for n in range(4)]
            assert len({each["value"] for page in pages for each in page["data"]}) == 40
            counts = [(e["pagination"]["total"], e["pagination"].get("atLeast")) for e in pages]
            assert counts == [(11, True), (21, True), (31, True), (40, None)]
            assert api.total(IOCS, limit=10, exact=True, **filters) == 40
        assert len(api.send("GET", EXPORT).text.splitlines()) == api.total(IOCS)
    assert "export" in stored.refused(400, "GET", IOCS, q="e", page=2)["error"]


def test_a_value_that_commits_late_is_not_left_out_of_the_blocks(alone):
    add = """INSERT INTO indicators (id, type, value, sources, categories, metadata, sightings,
            first_seen, last_seen, updated_at, corroborated, pinned, status, listed)
        SELECT name || n, 'domain', name || n || '.example', '{feed}', '{}', '{}', 1, now(), now(),
            now(), true, false, 'expired', false
        FROM generate_series(1, 32) n, CAST(%(name)s AS text) name"""

    async def overtaken(tx):
        await tx.execute(add, name="late")
        await db.execute(add, name="early")
        return await value_blocks.pack(db)

    db = alone.runtime("intel").db
    assert alone.transact("intel", overtaken) is False
    soon(lambda: alone.sql("intel", "SELECT count(*) FROM value_blocks") == [(2,)])
    assert alone.intel.total(IOCS, q="late") == 32


def test_a_url_with_any_host_is_stored_and_found_by_it(intel):
    hosts = ("0xc0.0.2.1", "192.0.2.2.", "a:b%40@192.0.2.3:69", "[::ffff:1]", "1.2.3.4.x", "a_b")
    tails = ("", "?a@[b:c]/d", "/a@[b:c]")
    urls = [f"{scheme}://{h}{t}" for scheme in ("http", "tftp") for h in hosts for t in tails]
    read = intel.post("/api/import", "\n".join(urls), format="list")
    assert len(found(intel, within="192.0.2.0/24")) == 18
    intel.delete(f"/api/imports/{read['id']}")


def test_no_cell_of_the_csv_is_a_formula(stored):
    text = stored.send("GET", EXPORT, format="csv", country="nl").text
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["value"], row["malware"], row["tlp"]) == ("203.0.113.5", "'=QakBot()", "clear")


def test_an_export_is_read_back_with_its_markings_and_its_campaign(stored, insider, alone):
    analyst, other = insider["analyst"], alone.intel

    def standing(api):
        rows = api.get(IOCS, limit=200)
        return {(e["value"], e["tlp"]) for e in rows if e["listed"] or e["tlp"] == "red"}

    assert standing(analyst) > {(SECRET, "red"), ("203.0.114.5", "amber")}
    for form in ("stix", "misp", "csv", "jsonl"):
        read = other.post("/api/import", analyst.send("GET", EXPORT, format=form).text)
        assert standing(other) == standing(analyst), form
        other.delete(f"/api/imports/{read['id']}")
    (campaign,) = stored.lookup("203.0.113.5")["campaigns"]
    for form in ("stix", "misp"):
        text = stored.send("GET", EXPORT, format=form, campaign=campaign).text
        read = other.post("/api/import", text)
        assert found(other, campaign="Ebb") == {"203.0.113.5", "203.0.114.5"}, form
        other.delete(f"/api/imports/{read['id']}")


def test_a_red_entry_that_nothing_covers_is_read_back_from_every_format(alone):
    intel = alone.intel
    made = intel.post("/api/import", "192.0.2.77", tlp="red")
    files = [intel.send("GET", EXPORT, format=f).text for f in ("stix", "misp", "csv", "jsonl")]
    for text in files:
        intel.delete(f"/api/imports/{made['id']}")
        assert intel.get(IOCS) == []
        made = intel.post("/api/import", text)
        rows = [(each["value"], each["tlp"], each["listed"]) for each in intel.get(IOCS)]
        assert rows == [("192.0.2.77", "red", False)], text


def test_a_misp_event_of_marked_entries_is_itself_marked(insider):
    answer = insider["analyst"].send("GET", EXPORT, format="misp", campaign="breach")
    event = answer.json()["Event"]
    assert (event["info"], event["distribution"]) == ("Breach", "0")
    assert event["Tag"] == [{"name": "tlp:red"}]
    assert (
        "Breach" not in insider["viewer"].send("GET", EXPORT, format="misp", campaign="breach").text
    )


def test_tags_are_searched_whole_and_notes_in_part_by_their_organisation_alone(stored, insider):
    said = {"value": MD5, "tags": ["Überfall"], "note": "Überfall: see case 100%"}
    stored.post("/api/annotations", said)
    for filters in ({"tag": "ÜBERFALL"}, {"q": "überf"}, {"q": "Case 100%", "type": "hash"}):
        assert found(stored, **filters) == {MD5}
        assert found(insider["analyst"], **filters) == set()
    assert found(stored, tag="über") == set()


@pytest.mark.parametrize("filters", [{"campaign": "Ebb"}, {"listed": False}, {"q": "absent"}])
def test_a_bundle_is_valid_stix(insider, filters):
    text = insider["analyst"].send("GET", EXPORT, format="stix", **filters).text
    result = validate_string(text, ValidationOptions(version="2.1"))
    assert result.is_valid, result.errors

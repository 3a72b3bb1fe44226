"""The read-only TAXII 2.1 server."""

import socket

import pytest

from tests.support.samples import fresh_ip, sign_up, submit, threat
from vedette_intel.feeds.taxii.stix import object_id
from vedette_schema.wire import Timestamp

TAXII = "application/taxii+json;version=2.1"
LISTED = "/taxii2/vedette/collections/listed/"
OBJECTS = f"{LISTED}objects/"
URL = "http://evil.example/it's?a=\\b"
PATTERNS = {
    ("203.0.113.5", "ip"): "[ipv4-addr:value = '203.0.113.5']",
    ("2001:db8::5", "ip"): "[ipv6-addr:value = '2001:db8::5']",
    ("evil.example", "domain"): "[domain-name:value = 'evil.example']",
    ("ab" * 16, "hash"): f"[file:hashes.MD5 = '{'ab' * 16}']",
    ("ab" * 32, "hash"): f"[file:hashes.'SHA-256' = '{'ab' * 32}']",
    (URL, "url"): r"[url:value = 'http://evil.example/it\'s?a=\\b']",
}


@pytest.fixture
def server(make_world):
    return make_world("intel")


def objects(api, path=OBJECTS, **query):
    return api.envelope("GET", path, **query).get("objects", [])


def retract(intel, value):
    intel.post("/api/retractions", {"value": value, "reason": "a mistake"})


def has_left(world, found):
    return "valid_until" in found and Timestamp.parse(found["valid_until"]) <= world.clock.now()


@pytest.mark.parametrize(
    ("accept", "status"),
    [
        (TAXII, 200),
        ("application/taxii+json", 200),
        ("text/html, application/taxii+json; version=2.1", 200),
        ("application/taxii+json;version=2.0", 406),
        ("application/json", 406),
    ],
)
def test_only_taxii_is_served(world, accept, status):
    answer = world.intel.with_headers(Accept=accept).send("GET", "/taxii2/")
    assert (answer.status_code, answer.headers["content-type"]) == (status, TAXII)


@pytest.mark.parametrize(
    ("path", "query", "status"),
    [
        ("/taxii2/vedette/collections/other/objects/", {}, 404),
        (f"{OBJECTS}indicator--unknown/", {}, 404),
        (OBJECTS, {"added_after": "yesterday"}, 400),
        (OBJECTS, {"next": "\0"}, 400),
        (OBJECTS, {"limit": 0}, 400),
        (OBJECTS, {"match[version]": "newest"}, 400),
    ],
)
def test_errors_are_taxiis_own(world, path, query, status):
    answer = world.intel.send("GET", path, **query)
    assert (answer.status_code, answer.json()["http_status"]) == (status, str(status))


def test_a_feed_key_is_the_basic_password(world):
    key, client = world.key("feed"), world.intel.client
    world.settle()
    assert client.get("/taxii2/", auth=("anyone", key)).status_code == 200
    assert client.get("/taxii2/").headers["www-authenticate"].startswith("Basic")


def test_no_free_form_text_is_served(world):
    value = fresh_ip()
    submit(world.intel, threat(value, source="secret", metadata={"note": "secret"}))
    path = f"{OBJECTS}{object_id(world.intel.lookup(value)['id'])}/"
    answer = world.intel.using(sign_up(world).token).send("GET", path)
    assert value in answer.text
    assert "secret" not in answer.text


def test_what_leaves_keeps_its_id_and_what_was_never_listed_is_not_served(server):
    intel = server.intel
    submit(intel, *(threat(*each) for each in PATTERNS))
    submit(intel, threat(severity="low"), threat("http://weak.example/", "url", severity="low"))
    first = objects(intel)
    assert {each["pattern"] for each in first} == set(PATTERNS.values())
    assert not any(has_left(server, each) for each in first)
    for value, _ in PATTERNS:
        retract(intel, value)
    server.clock.advance(seconds=1)
    second = objects(intel)
    assert {each["id"] for each in second} == {each["id"] for each in first}
    assert all(has_left(server, each) and "revoked" not in each for each in second)
    submit(intel, threat(URL, "url"))
    assert not has_left(server, objects(intel)[-1])


def test_a_range_is_served_without_its_protected_parts(server):
    submit(server.intel, threat("198.51.100.0/30"))
    server.intel.post("/api/allowlist", {"value": "198.51.100.1", "reason": "ours"})
    assert [each["pattern"] for each in objects(server.intel)] == [
        "[ipv4-addr:value = '198.51.100.0'] OR [ipv4-addr:value = '198.51.100.2/31']"
    ]


def test_paging_loses_and_repeats_nothing_among_changes_of_one_moment(server):
    values = [fresh_ip() for _ in range(100)]
    submit(server.intel, *map(threat, values))
    for ways in (["next"], ["added_after"], ["next", "added_after"]):
        seen, query, more = [], {}, True
        while more:
            answer = server.intel.send("GET", OBJECTS, limit=20, **query)
            page, last = answer.json(), answer.headers["x-taxii-date-added-last"]
            assert len(page["objects"]) == 20
            seen += [each["name"] for each in page["objects"]]
            more = page["more"]
            query = {way: page.get("next") if way == "next" else last for way in ways}
        assert sorted(seen) == sorted(values)
    assert server.intel.envelope("GET", OBJECTS, added_after=last) == {"more": False}


def test_filters_the_manifest_and_versions_agree(server):
    intel = server.intel
    submit(intel, threat())
    submit(intel, threat())
    one, other = objects(intel)
    for name, value, expected in [
        ("id", f"{one['id']},malware--x", [one]),
        ("type", "malware,indicator", [one, other]),
        ("type", "malware", []),
        ("version", other["modified"], [other]),
        ("version", "all", [one, other]),
        ("spec_version", "2.0", []),
    ]:
        assert objects(intel, **{f"match[{name}]": value}) == expected
    assert objects(intel, f"{OBJECTS}{one['id']}/") == [one]
    assert intel.envelope("GET", f"{OBJECTS}{one['id']}/versions/")["versions"] == [one["modified"]]
    manifest = objects(intel, f"{LISTED}manifest/")
    assert [each["version"] for each in manifest] == [one["modified"], other["modified"]]


@pytest.mark.slow
def test_the_real_client_sees_valid_objects_arrive_and_leave(server, monkeypatch):
    client = pytest.importorskip("taxii2client.v21", reason="taxii2-client is not installed")
    validator = pytest.importorskip("stix2validator", reason="stix2-validator is not installed")
    resolve = socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        assert host == "127.0.0.1"
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def read(collection):
        pages = client.as_pages(collection.get_objects, per_request=4)
        found = [each for page in pages for each in page["objects"]]
        for each in found:
            options = validator.ValidationOptions(version="2.1", strict=True)
            result = validator.validate_instance(each, options)
            assert result.is_valid, [str(error) for error in result.errors]
        return {each["name"]: has_left(server, each) for each in found}

    values = [*PATTERNS, ("198.51.100.0/30", "ip"), ("thief@evil.example", "email")]
    submit(server.intel, *(threat(*each, category="c2") for each in values))
    server.intel.post("/api/allowlist", {"value": "198.51.100.1", "reason": "ours"})
    url = f"{server.workers['intel'][0].url}/taxii2/"
    with client.Server(url, user="vedette", password=server.token) as taxii:
        (collection,) = taxii.default.collections
        assert read(collection) == {value: False for value, _ in values}
        retract(server.intel, URL)
        server.clock.advance(seconds=1)
        assert read(collection) == {value: value == URL for value, _ in values}

"""What is listed, by its own evidence or by a value around it, in every answer alike."""

import pytest

from tests.support.histories import caller
from tests.support.samples import fresh, submit, threat
from tests.support.world import new_world

COVERS = {
    "http://evil.example/x": "evil.example",
    "https://user@www.evil.example:8443/x": "evil.example",
    "http://www.evil.example./x": "evil.example",
    "bob@evil.example": "evil.example",
    "bob@mail.evil.example": "evil.example",
    "www.evil.example": "evil.example",
    "http://203.0.113.30/x.sh": "203.0.113.30",
    "http://198.51.100.9:81/x.sh": "198.51.100.0/24",
    "http://[2001:db8:bad::1]/x.sh": "2001:db8:bad::/48",
    "198.51.100.9": "198.51.100.0/24",
    "http://notevil.example/evil.example": None,
    "evil.example@good.example": None,
    "http://evil.example@good.example/": None,
    "http://203.0.113.31/x.sh": None,
    "http://localhost/x": None,
    # Reported, but protected as hosts that many share.
    "http://pages.github.io/x": None,
    "https://github.com/x": None,
    "bob@gmail.com": None,
}


def covers(api, *values):
    answers = api.post("/api/iocs/lookup", {"values": values})
    return [(each["listed"], each["coveredBy"]) for each in answers]


def allow(api, value):
    return api.post("/api/allowlist", {"value": value, "reason": "a partner"})


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    """Its own, since these entries would reach the values of other tests."""
    with new_world(cluster, tmp_path_factory.mktemp("cover"), "intel") as own:
        yield own


@pytest.fixture(scope="module")
def hosts(world):
    names = ["evil.example", "github.io", "github.com", "gmail.com"]
    addresses = ["203.0.113.30", "198.51.100.0/24", "2001:db8:bad::/48"]
    submit(world.intel, *(threat(each, "domain") for each in names), *map(threat, addresses))


def test_a_listed_host_covers_its_urls_and_email_addresses(hosts, intel):
    assert covers(intel, *COVERS) == [(bool(each), each) for each in COVERS.values()]
    found = intel.lookup("bob@evil.example", explain=True)
    assert (found["reputation"], found["status"]) == (15, "unknown")
    assert found["explanation"]["summary"] == "Listed as a part of evil.example."


def test_the_list_gives_each_the_verdict_of_its_lookup(hosts, intel):
    weak = {"source": fresh(), "severity": "low"}
    values = {"198.51.100.77": "ip", "a.evil.example": "domain", "http://evil.example/a": "url"}
    values |= {"al@evil.example": "email", "198.51.100.78": "ip", "192.0.2.1": "ip"}
    submit(intel, *(threat(value, kind, **weak) for value, kind in values.items()))
    allow(intel, "198.51.100.78")
    rows = intel.get("/api/iocs", source=weak["source"])
    assert {each["value"] for each in rows if each["listed"]} == set(list(values)[:4])
    for row in rows:
        assert row.items() <= intel.lookup(row["value"]).items()


def test_allowlisting_a_host_ends_the_cover_but_not_a_urls_own_listing(hosts, intel):
    own = "http://shop.evil.example/kit"
    submit(intel, threat(own, "url"))
    for value in ("shop.evil.example", "198.51.100.200"):
        allow(intel, value)
    (warning,) = allow(intel, "http://evil.example/fine")["warnings"]
    assert warning.startswith("evil.example is listed")
    spared = ["http://www.shop.evil.example/x", "bob@shop.evil.example", "http://198.51.100.200/"]
    assert covers(intel, *spared, "http://evil.example/fine") == [(False, None)] * 4
    assert covers(intel, own) == [(True, None)]


def test_a_marked_host_covers_only_for_those_who_see_it(world, intel):
    inside = caller(world, "analyst", fresh("org"))
    submit(inside, threat("amber.example", "domain", tlp="amber"))
    submit(intel, threat(url := "http://amber.example/x", "url", source=fresh(), severity="low"))
    source = intel.lookup(url)["source"]
    for api, expected in [(inside, ("amber.example", "amber")), (intel, (None, "clear"))]:
        for found in (api.lookup(url), *api.get("/api/iocs", source=source)):
            assert (found["coveredBy"], found["tlp"]) == expected


def test_a_red_entry_is_named_to_analysts_and_lists_nothing(world, intel):
    analyst, viewer = (caller(world, role, "red-org") for role in ("analyst", "viewer"))
    name, net = "red.example", "2001:db8:4ed::/48"
    submit(analyst, threat(name, "domain", tlp="red"), threat(net, tlp="red"))
    values = [f"http://{name}/x", f"bob@{name}", f"sub.{name}", "2001:db8:4ed::1"]
    assert covers(analyst, *values) == [(False, name)] * 3 + [(False, net)]
    found = analyst.lookup(values[0], explain=True)
    assert (found["tlp"], found["reputation"]) == ("red", 15)
    assert found["message"].endswith("red.example is marked red.")
    assert found["explanation"]["summary"].startswith("Not listed: it is a part of red.example")
    assert covers(viewer, *values) == covers(intel, *values) == [(False, None)] * 4


def test_a_cve_is_scored_and_never_listed(alone):
    intel = alone.intel
    submit(intel, threat("CVE-2024-3094", "cve"), threat("CVE-2024-0001", "cve", tlp="amber"))
    intel.post("/api/import", "CVE-2021-44228\nCVE-2021-44229\n203.0.113.5")
    intel.post("/api/pins", {"value": "CVE-2024-0002", "reason": "an incident"})
    rows = intel.get("/api/iocs", type="cve")
    assert [(each["listed"], each["reputation"] <= 15) for each in rows] == [(False, True)] * 5
    assert covers(intel, *(each["value"] for each in rows)) == [(False, None)] * 5
    assert intel.get("/api/stats")["listedIocs"] == 1
    logged = [c for (body,) in alone.sql("intel", "SELECT body FROM log") for c in body["changes"]]
    assert [each["value"] for each in logged if each.get("listed")] == ["203.0.113.5"]

"""Sightings deepen a score and decide no listing. A false positive does neither."""

import pytest

from tests.support.api import soon
from tests.support.histories import caller
from tests.support.samples import fresh, fresh_ip, submit, threat


def sight(api, value, times=1, **fields):
    body = {"value": value, "source": "siem"} | fields
    return [api.post("/api/sightings", body) for _ in range(times)][-1]


def verdict(api, value):
    found = api.lookup(value)
    return found["reputation"], found["listed"]


@pytest.mark.parametrize("tlp", [None, "amber"])
def test_sightings_list_nothing_by_themselves_nor_once_the_reports_are_gone(world, tlp):
    siem, analyst = (caller(world, "analyst", fresh("org")) for _ in range(2))
    value = fresh_ip()
    sight(siem, value, 8, tlp=tlp)
    assert verdict(siem, value) == (40, False)
    made = siem.post("/api/import", value, tlp=tlp or "clear")
    assert verdict(siem, value) == (8, True)
    siem.delete(f"/api/imports/{made['id']}")
    submit(analyst, threat(value))
    assert verdict(siem, value)[1]
    analyst.post("/api/retractions", {"value": value, "reason": "a mistake"})
    assert verdict(siem, value) == (40, False)
    assert value not in siem.blocklist()
    siem.post("/api/retractions", {"value": value, "reason": "a mistake"})
    assert verdict(siem, value) == (80, False)


def test_a_siem_that_sights_its_matches_keeps_no_listing_alive(alone):
    intel = alone.intel
    values = reported, imported, marked = [fresh_ip() for _ in range(3)]
    submit(intel, threat(reported), threat(marked, tlp="amber"))
    intel.post("/api/import", imported)
    for days, listed in [(10, values), (2, [])]:
        alone.clock.advance(days=days)
        for value in values:
            sight(intel, value, 7, tlp="amber" if value == marked else None)
        soon(lambda listed=listed: set(intel.blocklist()) == set(listed))
        assert [value for value in values if intel.lookup(value)["listed"]] == listed


def test_a_false_positive_changes_nothing_and_shows_in_the_explanation(world, intel):
    ours, theirs = (caller(world, "analyst", fresh("org")) for _ in range(2))
    submit(intel, threat(value := fresh_ip()))
    before = intel.lookup(value)
    answer = sight(ours, value, 2, type="false-positive", context={"ticket": 7})
    assert (answer["reputationChange"], answer["totalSightings"]) == (0, 1)
    assert "stays listed" in answer["warnings"][0]
    sight(theirs, value, type="false-positive", source="secret", tlp="amber")
    assert intel.lookup(value) == before

    def disputes(api):
        said = api.lookup(value, explain=True)["explanation"]["falsePositives"]
        return {each["source"]: each["reporter"] is not None for each in said}

    assert disputes(ours) == disputes(intel) == {"siem": True}
    assert disputes(theirs) == {"siem": False, "secret": True}
    assert disputes(intel.using(None)) == {"siem": False}
    rows = [(each["type"], each["context"]) for each in ours.get("/api/sightings", value=value)]
    assert rows == [("false-positive", {"ticket": 7})] * 2 + [("sighting", {})]
    for api in (ours, intel):
        api.post("/api/retractions", {"value": value, "reason": "wrong", "purge": True})
    assert disputes(theirs) == {"secret": True}


def test_a_false_positive_creates_no_indicator_and_a_misspelt_one_is_refused(intel):
    sight(intel, value := fresh_ip(), type="false-positive")
    body = {"value": value, "source": "siem", "type": "false_positive"}
    intel.refused(400, "POST", "/api/sightings", body)
    found = intel.lookup(value, explain=True)
    assert (found["status"], len(found["explanation"]["falsePositives"])) == ("unknown", 1)


@pytest.mark.parametrize(("tlp", "shown"), [("clear", True), ("amber", False)])
def test_other_operators_see_the_purge_of_a_false_positive_unless_marked(world, intel, tlp, shown):
    theirs, reason = caller(world, "analyst", fresh("org")), fresh()
    sight(theirs, value := fresh_ip(), type="false-positive", tlp=tlp)
    theirs.post("/api/retractions", {"value": value, "reason": reason, "purge": True})
    assert (reason in str(intel.get("/api/audit-log"))) == shown

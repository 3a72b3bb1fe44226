"""An indicator's `source` is that of its first reporter outside the community."""

import pytest

from tests.support.histories import caller
from tests.support.samples import fresh, fresh_ip, sign_up, submit, threat
from vedette_runtime.db.migrations import known


def by_report(api, value, source, tlp=None):
    submit(api, threat(value, source=source, tlp=tlp))


def by_import(api, value, source, tlp="clear"):
    return api.post("/api/import", value, source=source, tlp=tlp, name=fresh())


@pytest.fixture(scope="module")
def stranger(world):
    return world.intel.using(sign_up(world).token)


@pytest.mark.parametrize("second", [by_report, by_import])
@pytest.mark.parametrize("first", [by_report, by_import])
def test_a_stranger_has_it_only_until_someone_else_reports(intel, stranger, first, second):
    by_report(stranger, value := fresh_ip(), "graffiti")
    assert intel.lookup(value)["source"] == "graffiti"
    first(intel, value, source := fresh())
    second(intel, value, "later")
    found = intel.lookup(value)
    assert (found["source"], set(found["sources"])) == (source, {source, "later", "graffiti"})
    assert [each["source"] for each in intel.get("/api/iocs", source=source)] == [source]


def test_a_marked_report_takes_it_only_inside_its_organisation(world, intel, stranger):
    inside = caller(world, "analyst", fresh("org"))
    by_report(stranger, value := fresh_ip(), "graffiti")
    by_report(inside, value, "partner", "amber")
    assert [api.lookup(value)["source"] for api in (inside, intel)] == ["partner", "graffiti"]


def test_purging_the_first_reporter_hands_it_to_the_next(world, intel, stranger):
    first = caller(world, "analyst", fresh("org"))
    value = fresh_ip()
    for api, source in [(stranger, "graffiti"), (first, "first"), (intel, "second")]:
        by_report(api, value, source)
    first.post("/api/retractions", {"value": value, "reason": "wrong", "purge": True})
    assert intel.lookup(value)["sources"] == ["second", "graffiti"]


@pytest.mark.slow
def test_the_migration_mends_stored_sources_and_listed_cves(make_world):
    world = make_world("account", "intel")
    intel, stranger = world.intel, world.intel.using(sign_up(world).token)
    values = reported, imported, both, alone = [fresh_ip() for _ in range(4)]
    for value in values:
        by_report(stranger, value, "graffiti")
    by_report(intel, reported, "ours")
    by_report(intel, reported, "renamed")
    by_import(intel, imported, "ours")
    by_report(intel, both, "ours")
    made = by_import(intel, both, "later")
    submit(intel, threat("CVE-2024-3094", "cve"))
    (script,) = (sql for name, sql in known("intel").items() if "sightings_and_sources" in name)
    as_stored_before = """
        UPDATE indicators SET sources = 'graffiti'::text || array_remove(sources, 'graffiti')
            WHERE type = 'ip';
        UPDATE bases SET
            record = jsonb_set(record::jsonb, '{sources}', '["graffiti", "ours"]')::json
            WHERE (record->>'corroborated')::boolean;
        UPDATE indicators SET listed = true WHERE type = 'cve';
        INSERT INTO counters (name, key, value) VALUES ('listed', 'cve', 1)"""
    world.sql("intel", as_stored_before)
    assert intel.lookup(reported)["source"] == "graffiti"

    world.sql("intel", script[script.index("-- A CVE") :])

    assert [intel.lookup(value)["source"] for value in values] == ["ours"] * 3 + ["graffiti"]
    intel.delete(f"/api/imports/{made['id']}")
    assert intel.lookup(both)["sources"] == ["ours", "graffiti"]
    assert intel.lookup(alone)["sources"] == ["graffiti"]
    assert (intel.get("/api/stats")["listedIocs"], intel.lookup("CVE-2024-3094")["listed"]) == (
        3,
        False,
    )

"""Dates, withdrawals and undoing."""

import itertools
import json
import uuid

import pytest

from tests.support.api import soon
from tests.support.samples import ago, fresh, fresh_hash, fresh_ip, misp, submit, threat, trap


def stix(value, object_id=None, **fields):
    indicator = {
        "type": "indicator",
        "spec_version": "2.1",
        "id": f"indicator--{object_id or uuid.uuid4()}",
        "pattern_type": "stix",
        "pattern": f"[ipv6-addr:value = '{value}']",
    }
    return json.dumps({"type": "bundle", "objects": [indicator | fields]})


@pytest.mark.parametrize(
    "file",
    [
        lambda value: misp(fresh(), value, date="2016-05-04"),
        lambda value: stix(value, valid_until="2020-01-01T00:00:00Z"),
        lambda value: f"dst_ip,c2_status\n{value},offline\n",
    ],
)
def test_what_is_old_ended_or_offline_is_stored_as_expired(intel, file):
    value = fresh_ip()
    assert intel.post("/api/import", file(value))["tooOld"] == 1
    assert (intel.lookup(value)["status"], value in intel.blocklist()) == ("expired", False)
    intel.post("/api/import", file(value), historic="false")
    assert value in intel.blocklist()


def test_an_old_honeypot_session_lists_nothing_and_still_forms_a_campaign(intel):
    old = {"payloads": [fresh_hash()], "timestamp": "2019-03-04T05:06:07Z"}
    visits = [trap(**old) for _ in range(3)]
    answers = [intel.post("/api/trap-intel", visit) for visit in visits]
    assert answers[-1]["campaignMatch"]
    assert not {visit["attackerIp"] for visit in visits} & set(intel.blocklist())


@pytest.mark.parametrize("tlp", ["clear", "amber"])
def test_evidence_counts_from_now_until_its_end_and_no_longer(alone, tlp):
    intel, value = alone.intel, fresh_ip()
    file = stix(value, modified="2019-01-01T00:00:00Z", valid_until=ago(alone, hours=-1))
    intel.post("/api/import", file, tlp=tlp)
    assert intel.blocklist() == [value]
    alone.clock.advance(hours=1, seconds=1)
    soon(lambda: intel.blocklist() == [])
    assert intel.lookup(value)["status"] == "expired"


def test_a_nightly_file_takes_a_row_offline_unless_another_row_has_it_online(intel):
    value, name = fresh_ip(), fresh()
    for statuses, listed in [
        (["online", "offline"], True),
        (["offline"], False),
        (["online"], True),
    ]:
        rows = "".join(f"{value},{status}\n" for status in statuses)
        intel.post("/api/import", "dst_ip,c2_status\n" + rows, name=name)
        assert (value in intel.blocklist()) == listed


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_newest_version_holds_in_any_order_and_a_withdrawal_wins_a_tie(world, intel, order):
    first, second, own_id, later = fresh_ip(), fresh_ip(), uuid.uuid4(), ago(world, hours=1)
    versions = [
        stix(first, own_id, modified=ago(world, hours=2)),
        stix(second, own_id, modified=later),
        stix(second, own_id, modified=later, revoked=True),
    ]
    ids = {number: intel.post("/api/import", versions[number])["id"] for number in order}
    assert not {first, second} & set(intel.blocklist())
    assert intel.delete(f"/api/imports/{ids[2]}")["relisted"] == 1
    assert {first, second} & set(intel.blocklist()) == {second}


@pytest.mark.parametrize("change", [{"to_ids": False}, {"deleted": True}])
def test_a_misp_attribute_is_delisted_by_its_revision(intel, change):
    value, own = fresh_ip(), {"uuid": str(uuid.uuid4())}
    intel.post("/api/import", misp(fresh(), value, attribute=own))
    assert value in intel.blocklist()
    intel.post("/api/import", misp(fresh(), value, attribute=own | change))
    assert value not in intel.blocklist()


def test_context_is_noted_and_lists_nothing(intel):
    value = fresh_ip()
    answer = intel.post("/api/import", misp(fresh(), value, attribute={"to_ids": False}))
    assert (answer["noted"], answer["received"], answer["byType"]) == (1, 0, {})
    found = intel.lookup(value)
    assert (found["sources"], found["listed"]) == (["import"], False)


def test_one_import_is_shown_and_undone_and_the_reporters_others_stay(intel):
    both, only, name = fresh_ip(), fresh_ip(), fresh()
    intel.post("/api/import", both, name=name)
    before = intel.lookup(both)
    wrong = intel.post("/api/import", f"{both}\n{only}", severity="critical", source="wrong")["id"]
    shown = intel.get(f"/api/imports/{wrong}")
    assert (shown["values"], shown["wouldDelistSample"]) == (2, [only])
    evidence = intel.lookup(both, explain="true")["explanation"]["evidence"]
    assert [each["origin"]["name"] for each in evidence] == [shown["name"], name]

    assert intel.delete(f"/api/imports/{wrong}") == {"indicators": 2, "delisted": 1, "relisted": 0}
    assert (intel.lookup(both), intel.lookup(only)["status"]) == (before, "unknown")
    intel.refused(404, "DELETE", f"/api/imports/{wrong}")
    assert submit(intel, threat(only))["new"] == 1


def test_an_undo_leaves_an_analysts_pin_and_allowlist_entry(intel):
    pinned, allowed = fresh_ip(), fresh_ip()
    wrong = intel.post("/api/import", f"{pinned}\n{allowed}")["id"]
    intel.post("/api/pins", {"value": pinned, "reason": "known"})
    intel.post("/api/allowlist", {"value": allowed, "reason": "ours"})

    assert intel.get(f"/api/imports/{wrong}")["wouldDelist"] == 0
    assert intel.delete(f"/api/imports/{wrong}") == {"indicators": 2, "delisted": 0, "relisted": 0}
    assert (intel.lookup(pinned)["listed"], intel.lookup(pinned)["reputation"]) == (True, 0)
    submit(intel, threat(allowed, severity="critical"))
    assert {pinned, allowed} & set(intel.blocklist()) == {pinned}


def test_a_retraction_keeps_to_its_source_and_a_purge_leaves_nothing(alone):
    intel, kept = alone.intel, fresh_ip()
    intel.post("/api/import", kept, source="right")
    before = intel.get("/api/stats") | {"updatedAt": None}, intel.get("/api/query/mitre-heatmap")
    intel.post("/api/import", fresh_ip(), source="wrong", campaign="Wrong")
    submit(intel, threat(source="wrong", category="c2"))
    retraction = {"source": "wrong", "reason": "a mistake"}
    assert intel.post("/api/retractions", retraction)["delisted"] == 2
    assert (intel.blocklist(), intel.get("/api/campaigns")) == ([kept], [])
    intel.post("/api/retractions", retraction | {"purge": True})
    after = intel.get("/api/stats") | {"updatedAt": None}, intel.get("/api/query/mitre-heatmap")
    assert after == before


def test_a_destructive_request_refuses_a_field_that_it_does_not_know(intel):
    value = fresh_ip()
    own_id = intel.post("/api/import", value)["id"]
    body = {"value": value, "reason": "wrong", "before": "2020-01-01"}
    assert "before" in intel.refused(400, "POST", "/api/retractions", body)["error"]
    assert "type" in intel.refused(400, "DELETE", f"/api/imports/{own_id}", type="url")["error"]
    assert value in intel.blocklist()


@pytest.mark.parametrize("attackers", [3, 4])
def test_ending_an_allowlist_entry_restores_a_membership(intel, attackers):
    visits = [trap(payloads=[payload]) for payload in [fresh_hash()] * attackers]
    for visit in visits:
        intel.post("/api/trap-intel", visit)
    value = visits[0]["attackerIp"]
    entry = intel.post("/api/allowlist", {"value": value, "reason": "a test of ours"})
    assert intel.lookup(value)["campaigns"] == []
    intel.delete(f"/api/allowlist/{entry['id']}")
    (campaign,) = intel.lookup(value)["campaigns"]
    assert intel.get(f"/api/campaigns/{campaign}")["iocCount"] == attackers + 1


def test_an_interrupted_import_is_listed_with_what_it_stored(intel, monkeypatch):
    async def hold(*_, **__):
        return next(holds)

    holds, name = iter([True, False]), fresh()
    monkeypatch.setattr("vedette_intel.intake.imports.importer._CHUNK", 2)
    monkeypatch.setattr("vedette_intel.intake.imports.store.hold", hold)
    intel.refused(409, "POST", "/api/import", "\n".join(fresh_ip() for _ in range(4)), name=name)
    (stored,) = (each for each in intel.get("/api/imports") if each["name"] == name)
    assert (stored["values"], stored["new"]) == (2, 2)

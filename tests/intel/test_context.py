"""Imported context, tags and notes, as lookups show them."""

import json

import pytest

from tests.support.api import soon
from tests.support.samples import fresh, fresh_ip, sign_up, submit, threat

NOTES = "/api/annotations"


def trusted_org(world):
    org = sign_up(world).org_id
    world.account.patch(f"/api/orgs/{org}", {"trusted": True, "tier": "pro"})
    return org


@pytest.fixture(scope="module")
def callers(world):
    org = trusted_org(world)
    keys = {role: world.key(role, org_id=org) for role in ("analyst", "viewer", "feed")}
    keys["stranger"] = sign_up(world).token
    world.settle()
    return {name: world.intel.using(key) for name, key in keys.items()} | {"operator": world.intel}


@pytest.fixture
def analyst(callers):
    return callers["analyst"]


def imported(api, value, tags="loader", comment="hit payroll", **options):
    table = f'ip,tags,comment\n{value},"{tags}",{comment}\n'
    return api.post("/api/import", table.encode(), **{"name": fresh()} | options)["id"]


def said(api, value, part="context"):
    return api.get(f"/api/iocs/{value}").get(part, [])


def reported(api, **fields):
    submit(api, one := threat(**fields))
    return one["value"]


def test_a_lookup_names_the_import_behind_each_context_until_it_is_undone(analyst):
    value = fresh_ip()
    first = imported(analyst, value, "a,b", name="first", source="one")
    second = imported(analyst, value, "c", "")
    by_import = {each["origin"]["id"]: each for each in said(analyst, value)}
    assert by_import[first] == {
        "value": value,
        "source": "one",
        "origin": {"kind": "import", "id": first, "name": "first"},
        "tlp": "clear",
        "tags": ["a", "b"],
        "comments": ["hit payroll"],
    } | {field: [] for field in ("malware", "actors", "reports", "references")}
    assert by_import[second]["tags"] == ["c"]
    (batched,) = analyst.post("/api/iocs/lookup", {"values": [value]})
    assert batched["context"] == said(analyst, value)
    analyst.delete(f"/api/imports/{first}")
    assert [each["tags"] for each in said(analyst, value)] == [["c"]]


def test_a_value_without_context_has_no_such_fields(analyst):
    analyst.post("/api/import", value := fresh_ip())
    assert not analyst.get(f"/api/iocs/{value}").keys() & {"context", "annotations"}


def test_rows_and_runs_of_one_import_add_up(analyst):
    value, name = fresh_ip(), fresh()
    analyst.post("/api/import", f"ip,tags\n{value},a\n{value},b\n", name=name)
    imported(analyst, value, "B,c", name=name)
    analyst.post("/api/import", value, name=name)
    assert [each["tags"] for each in said(analyst, value)] == [["a", "b", "c"]]


def test_a_covered_value_has_its_covers_context(analyst):
    analyst.post("/api/import", "45.133.8.0/24 ; SBL123\n", severity="critical")
    (context,) = said(analyst, "45.133.8.9")
    assert (context["value"], context["comments"]) == ("45.133.8.0/24", ["SBL123"])


def test_comments_and_origins_stay_with_members_and_strangers_get_nothing(callers, analyst):
    imported(analyst, value := fresh_ip())
    imported(analyst, value, tags="")
    assert [each["comments"] for each in said(callers["viewer"], value)] == [["hit payroll"]] * 2
    for name in ("feed", "operator"):
        (context,) = said(callers[name], value)
        assert (context["tags"], context["comments"], context["origin"]) == (["loader"], [], None)
    assert not said(callers["stranger"], value)


@pytest.mark.parametrize(
    ("tlp", "readers"), [("amber", {"analyst", "viewer"}), ("red", {"analyst"})]
)
def test_marked_context_and_notes_leave_no_trace_for_others(callers, analyst, tlp, readers):
    value = reported(callers["operator"])
    before = {name: api.get(f"/api/iocs/{value}") for name, api in callers.items()}
    imported(analyst, value, tlp=tlp)
    (note,) = analyst.post(NOTES, {"value": value, "note": "secret", "tlp": tlp})
    for name, api in callers.items():
        answer = api.get(f"/api/iocs/{value}")
        if name in readers:
            assert (answer["context"][0]["tlp"], answer["annotations"]) == (tlp, [note])
        else:
            assert answer == before[name]


@pytest.mark.parametrize("purge", [False, True])
def test_a_retraction_hides_context_and_a_purge_deletes_it(world, analyst, purge):
    imported(analyst, value := fresh_ip(), tag := fresh(), source=(source := fresh()))
    analyst.post("/api/retractions", {"source": source, "reason": "wrong", "purge": purge})
    assert not said(analyst, value)
    rows = world.sql("intel", "SELECT 1 FROM claims WHERE strpos(context::text, %s) > 0", tag)
    assert bool(rows) != purge


def test_a_newer_version_replaces_context(analyst):
    value = fresh_ip()
    for day, label in ((1, "old"), (2, "new")):
        one = {"type": "indicator", "id": f"indicator--{value}", "labels": [label]}
        one |= {
            "pattern": f"[ipv4-addr:value = '{value}']",
            "modified": f"2020-01-0{day}T00:00:00Z",
        }
        analyst.post("/api/import", json.dumps(one))
    assert [each["tags"] for each in said(analyst, value)] == [["new"]]


def test_tags_and_notes_are_added_once_and_removed(callers, analyst):
    value = reported(analyst)
    tag, note = analyst.post(NOTES, {"value": value, "tags": ["Größe", "GRÖSSE"], "note": "a\nb"})
    assert (tag["kind"], tag["text"], note["text"]) == ("tag", "Größe", "a\nb")
    assert analyst.post(NOTES, {"value": value, "tags": [" größe "], "note": "a\nb"}) == [tag, note]
    assert said(callers["viewer"], value, "annotations") == [tag, note]
    assert callers["viewer"].get(NOTES, value=value, kind="note") == [note]
    analyst.delete(f"{NOTES}/{tag['id']}")
    assert said(analyst, value, "annotations") == [note]


@pytest.mark.parametrize("writer", ["analyst", "stranger", "operator"])
def test_tags_and_notes_stay_in_their_organisation(callers, writer):
    value = reported(callers["operator"])
    (tag,) = callers[writer].post(NOTES, {"value": value, "tags": ["ours"]})
    assert said(callers[writer], value, "annotations") == [tag]
    assert not said(callers["feed"], value, "annotations")
    for other in {"analyst", "stranger", "operator"} - {writer}:
        assert not said(callers[other], value, "annotations")
        assert not callers[other].get(NOTES, value=value)
        assert callers[other].send("DELETE", f"{NOTES}/{tag['id']}").status_code == 404


def test_a_note_takes_the_marking_of_a_value_known_only_so(callers, analyst):
    value = reported(analyst, tlp="red")
    (note,) = analyst.post(NOTES, {"value": value, "note": "n", "tlp": "clear"})
    assert note["tlp"] == "red"
    assert not callers["viewer"].get(NOTES, value=value)
    refusal = callers["operator"].send("POST", NOTES, {"value": value, "note": "n"})
    assert refusal.status_code == 404


@pytest.mark.parametrize(
    ("body", "word"),
    [
        ({}, "tags"),
        ({"note": " "}, "note"),
        ({"tags": ["a", " "]}, "tags[1]"),
        ({"value": "?", "note": "n"}, "value"),
    ],
)
def test_a_bad_annotation_is_refused_by_name(analyst, body, word):
    answer = analyst.send("POST", NOTES, {"value": reported(analyst)} | body)
    assert answer.status_code == 400
    assert word in answer.json()["error"]


def test_tags_and_notes_have_limits(make_world):
    intel = make_world("intel", max_annotations=101).intel
    full, other = reported(intel), reported(intel)
    for _ in range(2):
        intel.post(NOTES, {"value": full, "tags": [fresh() for _ in range(50)]})
    for value, tags, limit in ((full, ["a"], "100"), (other, ["a", "b"], "101")):
        refusal = intel.send("POST", NOTES, {"value": value, "tags": tags}).json()
        assert refusal["code"] == "limit_reached"
        assert limit in refusal["error"]
    assert not intel.get(NOTES, value=other)


def test_a_batch_shares_its_room_and_says_what_was_cut(analyst):
    imported(analyst, value := fresh_ip())
    analyst.post(NOTES, {"value": value, "tags": ["kept"], "note": "x" * 4000})
    assert "contextTruncated" not in analyst.get(f"/api/iocs/{value}")
    answer = analyst.post("/api/iocs/lookup", {"values": [value] * 1000})[-1]
    assert [each["text"] for each in answer["annotations"]] == ["kept"]
    assert answer["context"]
    assert answer["contextTruncated"]


def test_other_imports_do_not_crowd_out_ones_own(callers, analyst):
    imported(analyst, value := fresh_ip(), "ours")
    for _ in range(20):
        imported(callers["operator"], value)
    answer = analyst.get(f"/api/iocs/{value}")
    assert (len(answer["context"]), answer["context"][0]["tags"]) == (20, ["ours"])
    assert answer["contextTruncated"]


def test_the_largest_context_is_stored(analyst):
    def noise(length):
        return "".join(chr(0x4E00 + hash(fresh()) % 20_000) for _ in range(length))

    row = {"ip": fresh_ip(), "tags": [noise(130) for _ in range(40)], "comment": "a\0\x1b[2Jb"}
    analyst.post("/api/import", json.dumps([row]))
    (context,) = said(analyst, row["ip"])
    assert context["tags"] == [each[:120] for each in row["tags"][:30]]
    assert context["comments"] == ["a[2Jb"]


def test_erasing_an_organisation_deletes_its_context_and_no_others(world, analyst):
    org = trusted_org(world)
    leaving = world.intel.using(world.key("analyst", org_id=org))
    world.settle()
    value = fresh_ip()
    for api, tag in ((analyst, "stays"), (leaving, "goes")):
        imported(api, value, tag)
        imported(api, value, tag, tlp="amber")
        api.post(NOTES, {"value": value, "tags": [tag]})
    assert world.fleet.send("DELETE", f"/api/orgs/{org}/data", confirm=org).is_success
    soon(lambda: [each["tags"] for each in said(leaving, value)] == [["stays"]])
    assert not leaving.get(NOTES)
    assert len(said(analyst, value)) == 2
    assert len(analyst.get(NOTES, value=value)) == 1

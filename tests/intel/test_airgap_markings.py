"""Marked data crosses the gap only when asked, and stays marked."""

import json

import pytest
from click.testing import CliRunner

from tests.support.airgap import EXPORT, IMPORT, KEY, campaigns, export, report, retract
from tests.support.histories import caller
from vedette_client.cli import main
from vedette_schema import signing


def markings(bundle):
    entries = map(json.loads, bundle.splitlines()[3:])
    return {each["key"]: each["tlp"] for each in entries if each["kind"] == "marked"}


def test_marked_data_crosses_only_when_asked_and_stays_marked(outside, inside):
    report(outside, "green.example", tlp="green")
    report(outside, "amber.example", tlp="amber", campaign="Quiet", category="c2", severity="high")
    report(outside, "amber.example", "red.example", tlp="red", campaign="Secret")
    plain = export(outside)
    assert b".example" not in plain
    assert b"Quiet" not in plain
    assert markings(export(outside, maxTlp="green")) == {"green.example": "green"}
    outside.refused(400, "POST", EXPORT, {"maxTlp": "red"})

    bundle = export(outside, maxTlp="amber+strict")
    assert markings(bundle) == {"green.example": "green", "amber.example": "amber"}
    for word in (b"red.example", b"Secret", b"private-", b"default"):
        assert word not in bundle
    stranger = inside.using(None)
    before = stranger.lookup("amber.example")
    head = inside.post(IMPORT, bundle)["bundle"]
    assert (head["maxTlp"], head["marked"], head["indicators"]) == ("amber+strict", 2, 0)
    found = inside.lookup("amber.example", explain="true")
    assert (found["listed"], found["tlp"], found["category"]) == (True, "amber", "c2")
    assert len({side.lookup("green.example")["reputation"] for side in (inside, outside)}) == 1
    assert "Quiet" in campaigns(inside)
    assert stranger.lookup("amber.example") == before
    assert not stranger.blocklist("domain")
    assert b".example" not in export(outside, since=head["number"])
    assert b".example" not in export(inside)


def test_another_organisations_operator_is_not_told_of_a_marked_section(sides, outside, inside):
    report(outside, "counted.example", tlp="green")
    head = inside.post(IMPORT, export(outside, maxTlp="green"))["bundle"]
    assert head["marked"]
    for world, side in zip(sides, ("exported", "imported"), strict=True):
        other = caller(world, "operator", "elsewhere", "enterprise")
        assert world.intel.get("/api/airgap/status")[side] == head
        assert other.get("/api/airgap/status")[side] == head | {"maxTlp": "clear", "marked": 0}
        assert "marked" not in str(other.get("/api/audit-log"))
    assert "marked up to green" in str(outside.get("/api/audit-log"))
    retract(outside, "counted.example")
    assert other.post(IMPORT, export(outside, maxTlp="green"))["retracted"] == 0
    assert not inside.lookup("counted.example")["listed"]


def test_a_bundle_holds_only_what_its_maker_may_see(sides, outside):
    world = sides[0]
    org = world.account.post("/api/orgs", {"name": "Other", "trusted": True})["id"]
    other = outside.using(world.key("admin", org_id=org))
    capped = outside.using(world.key("operator", maxTlp="green"))
    world.settle()
    report(other, "theirs.example", tlp="green")
    report(outside, "ours.example", tlp="green")
    report(other, "ours.example", tlp="green", campaign="Theirs")
    assert other.lookup("theirs.example")["tlp"] == "green"
    assert b"theirs" not in export(outside, maxTlp="amber+strict").lower()
    assert "green" in capped.refused(403, "POST", EXPORT, {"maxTlp": "amber"})["error"]
    assert "ours.example" in markings(export(capped, maxTlp="green"))


@pytest.mark.parametrize("whole", [False, True])
def test_a_marked_section_replaces_the_earlier_one(outside, inside, whole):
    gone, local, eased, weaker, hidden = (f"{n}-{int(whole)}.example" for n in "abcde")
    report(outside, gone, local, eased, weaker, tlp="amber", severity="critical")
    report(outside, hidden)
    report(inside, local, tlp="green")
    inside.post(IMPORT, export(outside, maxTlp="amber"))
    for value in (gone, local, eased, weaker, hidden):
        retract(outside, value)
    report(outside, hidden, tlp="amber")
    report(outside, weaker, tlp="amber", severity="high")
    assert outside.lookup(weaker)["reputation"] > inside.lookup(weaker)["reputation"]
    report(outside, eased, tlp="green")

    # Without a marked section, only what is shared leaves.
    result = inside.post(IMPORT, export(outside))
    assert result["retracted"] == 1
    assert inside.lookup(gone)["listed"]

    since = None if whole else result["bundle"]["number"]
    assert inside.post(IMPORT, export(outside, since=since, maxTlp="amber"))["retracted"] == 2
    assert not inside.lookup(gone)["listed"]
    assert inside.lookup(local)["tlp"] == "green"
    assert inside.lookup(weaker)["reputation"] == outside.lookup(weaker)["reputation"]
    assert inside.lookup(hidden)["tlp"] == "amber"
    assert not inside.using(None).lookup(hidden)["listed"]
    inside.post(IMPORT, export(outside, maxTlp="green"))
    assert inside.lookup(eased)["tlp"] == "green"
    assert not inside.lookup(weaker)["listed"]


def test_a_wrong_marking_is_refused_and_a_head_without_one_opens(outside, inside):
    report(outside, "wrong.example", tlp="green")
    content = export(outside, maxTlp="green").partition(b"\n")[2]
    for tlp in (b"red", b"clear", b"amber"):
        wrong = signing.seal(KEY, content.replace(b'"tlp": "green"', b'"tlp": "%s"' % tlp))
        assert inside.refused(400, "POST", IMPORT, wrong)["code"] == "unreadable_file"
    content = export(outside).partition(b"\n")[2]
    older = content.replace(b',"maxTlp":"clear","marked":0', b"")
    assert older != content
    assert inside.post(IMPORT, signing.seal(KEY, older))["bundle"]["maxTlp"] == "clear"


def test_the_verb_asks_for_marked_data(outside, tmp_path):
    report(outside, "verb.example", tlp="green")
    env = {"VEDETTE_INTEL_URL": str(outside.client.base_url), "VEDETTE_TOKEN": outside.token}
    file = tmp_path / "bundle"
    result = CliRunner().invoke(
        main, ["airgap", "export", str(file), "--max-tlp", "green"], env=env
    )
    assert "(up to green)" in result.output
    assert markings(file.read_bytes())["verb.example"] == "green"

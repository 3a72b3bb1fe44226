from datetime import datetime, timedelta

import pytest
from click.testing import CliRunner

from tests.support.airgap import EXPORT, IMPORT, KEY, STATUS, campaigns, export, report, retract
from vedette_client.cli import main
from vedette_intel.airgap import entry_handlers, importer
from vedette_runtime.errors import Unavailable
from vedette_schema import signing

DAY = 86_400


def put_rule(intel, name, condition="true"):
    rule = {"name": name, "content": f"rule {name} {{ condition: {condition} }}"}
    intel.put(f"/api/rules/yara/{name}", rule)


def carry(outside, inside, *, whole=False):
    since = None if whole else inside.get(STATUS)["imported"]["number"]
    return inside.post(IMPORT, export(outside, since=since))


def test_what_is_listed_outside_is_listed_inside_with_its_score(outside, inside):
    report(outside, "203.0.113.1", "bad.example", campaign="Night", severity="high", category="c2")
    report(outside, "198.51.100.0/29", "http://bad.example/a", "ab" * 32)
    report(outside, "203.0.113.2", severity="low")
    outside.post("/api/pins", {"value": "203.0.113.3", "reason": "private-reason"})
    outside.post("/api/allowlist", {"value": "198.51.100.5", "reason": "private-reason"})
    outside.patch(f"/api/campaigns/{campaigns(outside)['Night']['id']}", {"description": "Told"})
    put_rule(outside, "first")
    outside.post("/api/import", '{"value": "203.0.113.1", "metadata": {"note": "private-note"}}')

    inside.post(IMPORT, bundle := export(outside))

    for kind in ("ip", "domain", "url", "hash"):
        assert set(inside.blocklist(kind)) == set(outside.blocklist(kind)) != set()
    for value in ("203.0.113.1", "203.0.113.3", "bad.example", "198.51.100.4", "ab" * 32):
        here, there = inside.lookup(value), outside.lookup(value)
        assert here["reputation"] == there["reputation"]
    assert inside.lookup("bad.example")["category"] == "c2"
    assert not inside.lookup("198.51.100.5")["listed"]
    night = inside.get(f"/api/campaigns/{campaigns(inside)['Night']['id']}")
    assert (night["iocCount"], night["severity"], night["description"]) == (2, "high", "Told")
    assert inside.get("/api/rules/yara/first")["name"] == "first"
    assert b"private-" not in bundle
    assert b"default" not in bundle


@pytest.mark.parametrize("whole", [False, True])
def test_a_later_bundle_removes_what_left_and_spares_what_is_local(outside, inside, whole):
    retracted, allowed, shared, ours, new = (f"{n}-{int(whole)}.example" for n in "abcde")
    gone, local = f"gone{whole}", f"local{whole}"
    report(outside, retracted, campaign=gone)
    report(outside, allowed, shared, ours)
    report(inside, shared)
    inside.post("/api/allowlist", {"value": ours, "reason": "Ours"})
    put_rule(outside, gone)
    put_rule(outside, local)
    put_rule(inside, local, "false")
    assert f"yara/{local}" in str(carry(outside, inside, whole=True)["warnings"])
    assert gone in campaigns(inside)

    retract(outside, retracted)
    retract(outside, shared)
    outside.post("/api/allowlist", {"value": allowed, "reason": "Theirs"})
    outside.delete(f"/api/rules/yara/{gone}")
    outside.delete(f"/api/rules/yara/{local}")
    report(outside, new)

    assert carry(outside, inside, whole=whole)["retracted"] == 3
    assert set(inside.blocklist("domain")) & {retracted, allowed, shared, ours, new} == {
        shared,
        new,
    }
    assert gone not in campaigns(inside)
    inside.refused(404, "GET", f"/api/rules/yara/{gone}")
    assert "false" in inside.get(f"/api/rules/yara/{local}")["content"]


def test_a_lower_score_and_a_new_campaign_name_cross_too(outside, inside):
    report(outside, "lower.example", campaign="Before")
    pin = outside.post("/api/pins", {"value": "lower.example", "reason": "For now"})
    carry(outside, inside, whole=True)
    outside.delete(f"/api/pins/{pin['id']}")
    outside.patch(f"/api/campaigns/{campaigns(outside)['Before']['id']}", {"name": "After"})
    carry(outside, inside)
    assert inside.lookup("lower.example")["reputation"] == 15
    assert campaigns(inside).keys() & {"Before", "After"} == {"After"}


@pytest.mark.parametrize("tlp", ["clear", "amber"])
def test_sightings_outside_prolong_no_listing_inside(outside, inside, tlp):
    report(outside, value := f"sighted-{tlp}.example", tlp=tlp)
    for _ in range(4):
        outside.post("/api/sightings", {"value": value, "source": "siem", "tlp": tlp})
    inside.post(IMPORT, export(outside, maxTlp=tlp))
    there, here = (side.lookup(value, explain=True) for side in (outside, inside))
    assert (there["reputation"], here["reputation"]) == (8, 15)
    ends = [datetime.fromisoformat(each["explanation"]["listedUntil"]) for each in (there, here)]
    assert abs(ends[0] - ends[1]) < timedelta(seconds=1)
    retract(outside, value)
    inside.post(IMPORT, export(outside, maxTlp=tlp))


def test_a_refused_bundle_changes_nothing(outside, inside):
    older, held = export(outside), export(outside)
    number = inside.post(IMPORT, held)["bundle"]["number"]
    report(outside, "refused.example")
    following, skipping = export(outside, since=number), export(outside, since=number + 1)
    content = following.partition(b"\n")[2]
    for status, code, bundle in [
        (400, "not_genuine", following.replace(b"refused.", b"altered.")),
        (400, "not_genuine", following[:-1]),
        (400, "not_genuine", signing.seal(bytes(32), content)),
        (400, "not_genuine", content),
        (400, "unreadable_file", signing.seal(KEY, content + b"{}\n")),
        (400, "unreadable_file", signing.seal(KEY, b"something else")),
        (409, "older_bundle", older),
        (409, "already_imported", held),
        (409, "out_of_sequence", skipping),
        (413, "too_large", bytes(50_001)),
    ]:
        assert inside.refused(status, "POST", IMPORT, bundle)["code"] == code
    state = inside.get(STATUS)
    assert (state["imported"]["number"], state["unfinished"]) == (number, None)
    assert not inside.lookup("refused.example")["listed"]
    outside.refused(400, "POST", EXPORT, {"since": 9999})
    inside.post(IMPORT, following)
    assert inside.lookup("refused.example")["listed"]


def test_a_long_bundle_is_signed_by_its_digest_and_applied_in_chunks(outside, inside, monkeypatch):
    monkeypatch.setattr(signing, "LONG_BYTES", 1000)
    monkeypatch.setattr(importer, "_CHUNK", 4)
    monkeypatch.setattr(importer, "_IDS_AT_ONCE", 10)
    values = [f"long-{n}.example" for n in range(25)]
    report(outside, *values, campaign="Long")
    outside.patch(f"/api/campaigns/{campaigns(outside)['Long']['id']}", {"description": "Many"})
    bundle = export(outside)
    assert bundle.startswith(b"vedette-ed25519-sha256 ")
    for spoilt in (bundle.replace(b"long-9", b"gone-9"), bundle.replace(b"-sha256", b"", 1)):
        assert inside.refused(400, "POST", IMPORT, spoilt)["code"] == "not_genuine"
    assert not inside.lookup(values[0])["listed"]
    inside.post(IMPORT, bundle)
    long = inside.get(f"/api/campaigns/{campaigns(inside)['Long']['id']}")
    assert (long["iocCount"], long["description"]) == (25, "Many")
    for value in values[3:]:
        retract(outside, value)
    assert carry(outside, inside, whole=True)["retracted"] == 22
    assert set(inside.blocklist("domain")) & set(values) == set(values[:3])


def test_an_interrupted_import_can_be_repeated(outside, inside, monkeypatch):
    async def fail(*_):
        raise Unavailable("The database went away.")

    number = carry(outside, inside, whole=True)["bundle"]["number"]
    report(outside, "twice.example")
    put_rule(outside, "late")
    bundle = export(outside, since=number)
    with monkeypatch.context() as patch:
        patch.setattr(entry_handlers, "set_rule", fail)
        inside.refused(503, "POST", IMPORT, bundle)
    assert inside.get(STATUS)["unfinished"]["number"] == number + 1
    assert inside.refused(409, "POST", IMPORT, export(outside, since=number + 1))
    inside.post(IMPORT, bundle)
    twice = inside.lookup("twice.example")
    assert (twice["reputation"], twice["sightings"]) == (15, 1)
    assert inside.get("/api/rules/yara/late")


def test_what_fades_outside_leaves_and_a_pin_is_renewed(sides, outside, inside):
    report(outside, "192.0.2.1")
    outside.post("/api/pins", {"value": "192.0.2.2", "reason": "For good"})
    carry(outside, inside, whole=True)
    for side in sides:
        side.clock.advance(days=40)
    assert inside.get(STATUS)["ageSeconds"] // DAY == 40
    assert carry(outside, inside)["retracted"]
    assert not inside.lookup("192.0.2.1")["listed"]
    assert inside.lookup("192.0.2.2")["reputation"] == 0


def test_the_verbs_make_a_key_and_carry_a_bundle(outside, inside, tmp_path):
    def run(intel, *arguments):
        env = {"VEDETTE_INTEL_URL": str(intel.client.base_url), "VEDETTE_TOKEN": intel.token}
        return CliRunner().invoke(main, ["airgap", *map(str, arguments)], env=env)

    key, file = tmp_path / "key", tmp_path / "bundle"
    made = run(outside, "keygen", key)
    assert signing.public_key(bytes.fromhex(key.read_text())) in made.output
    assert key.stat().st_mode & 0o777 == 0o600
    assert run(outside, "keygen", key).exit_code == 1
    assert run(outside, "export", file, "--since", 9999).exit_code == 1
    assert "(whole)" in run(outside, "export", file).output
    assert "Imported bundle" in run(inside, "import", file).output
    assert "already imported" in run(inside, "import", file).output
    assert "The data is 0 d 0 h" in run(inside, "status").output


@pytest.mark.slow
def test_a_lower_tier_a_missing_key_and_too_much_data_are_refused(make_world):
    world = make_world("account", "intel", airgap_signing_key=KEY.hex(), max_airgap_bytes=1)
    report(world.intel, "203.0.113.1")
    world.intel.refused(413, "POST", EXPORT)
    assert world.intel.get(STATUS)["exported"] is None
    assert world.intel.refused(409, "POST", IMPORT, b"")["code"] == "not_configured"
    world.account.patch("/api/orgs/default", {"tier": "pro"})
    world.settle()
    for method, path in [("POST", EXPORT), ("POST", IMPORT), ("GET", STATUS)]:
        assert "enterprise" in world.intel.refused(403, method, path)["error"]

"""Marked evidence stays in its organisation."""

import json
import uuid

import pytest

from tests.support.api import soon
from tests.support.samples import enrol, fresh, fresh_ip, misp, sign_up, submit, threat

OBJECTS = "/taxii2/vedette/collections/listed/objects/"


@pytest.fixture(scope="module")
def callers(world):
    org = sign_up(world).org_id
    world.account.patch(f"/api/orgs/{org}", {"trusted": True, "tier": "pro"})
    roles = {role: world.key(role, org_id=org) for role in ("analyst", "viewer", "feed", "admin")}
    roles["green feed"] = world.key("feed", org_id=org, maxTlp="green")
    roles["green siem"] = world.key("reporter", org_id=org, maxTlp="green")
    roles["stranger"] = sign_up(world).token
    world.settle()
    return {name: world.intel.using(key) for name, key in roles.items()} | {"operator": world.intel}


@pytest.mark.parametrize(
    ("tlp", "look_up", "lists"),
    [
        ("green", {"analyst", "admin", "viewer", "green feed", "green siem"}, True),
        ("amber+strict", {"analyst", "admin", "viewer"}, True),
        ("red", {"analyst", "admin"}, False),
    ],
)
def test_an_event_reaches_only_those_whom_its_marking_allows(callers, intel, tlp, look_up, lists):
    value, title = fresh_ip(), fresh("Breach")
    answer = callers["analyst"].post("/api/import", misp(title, value, tags=[f"tlp:{tlp}"]))
    assert "1 of the values are marked" in answer["warnings"][0]
    for name, api in (callers | {"anonymous": intel.using(None)}).items():
        found, sees = api.lookup(value), name in look_up
        assert (found["status"], found.get("tlp")) == (
            ("active", tlp) if sees else ("unknown", None)
        )
        assert found["listed"] == (value in api.blocklist()) == (sees and lists)
        for path in ("/api/feeds/iocs", "/api/feeds/agent-update", OBJECTS):
            assert (value in api.send("GET", path).text) == (sees and lists), (name, path)
        assert (title in api.send("GET", "/api/campaigns").text) == sees
        assert (answer["id"] in api.send("GET", "/api/imports").text) == (
            name in ("analyst", "admin")
        )


def test_exports_carry_the_marking(callers):
    api, value = callers["analyst"], f"{fresh('export')}.example"
    submit(api, threat(value, "domain", tlp="amber", metadata={"campaign": value}))
    (campaign,) = api.lookup(value)["campaigns"]
    assert api.get(f"/api/campaigns/{campaign}")["tlp"] == "amber"
    api.refused(409, "PATCH", f"/api/campaigns/{campaign}", {"name": "Another"})
    path = "/api/feeds/domain-blocklist"
    assert "# TLP:AMBER" in api.send("GET", path).text.splitlines()
    header, *rows = api.send("GET", path, format="csv").text.splitlines()
    assert (header[-4:], [row[-6:] for row in rows if value in row]) == (",tlp", [",amber"])
    changed = api.get("/api/feeds/iocs", type="domain")["iocs"]
    assert [each["tlp"] for each in changed if each["value"] == value] == ["amber"]
    exported = api.send("GET", OBJECTS).json()["objects"]
    bundle = json.dumps({"type": "bundle", "objects": [o for o in exported if o["name"] == value]})
    again = callers["operator"].post("/api/import", bundle)["id"]
    assert callers["operator"].get(f"/api/imports/{again}")["tlp"] == "amber"
    callers["operator"].delete(f"/api/imports/{again}")


@pytest.mark.parametrize(
    ("event", "given", "held"),
    [
        ({"distribution": "0"}, None, "amber+strict"),
        ({"distribution": "0"}, "white", "clear"),
        ({"tags": ["tlp:amber"]}, "clear", "amber"),
        ({"tags": ["tlp:green"]}, "red", "red"),
    ],
)
def test_an_imports_marking_replaces_a_guess_and_loosens_nothing(callers, event, given, held):
    api, value = callers["analyst"], fresh_ip()
    api.post("/api/import", misp(fresh(), value, **event), **({"tlp": given} if given else {}))
    assert api.lookup(value)["tlp"] == held


def test_the_allowlist_and_retractions_reach_marked_evidence_of_ones_own(callers):
    api, operator, value = callers["analyst"], callers["operator"], fresh_ip()
    submit(api, threat(value, tlp="amber"))
    entry = operator.post("/api/allowlist", {"value": value, "reason": "ours"})
    assert (entry["affected"], value in api.blocklist()) == (0, False)
    operator.delete(f"/api/allowlist/{entry['id']}")
    retraction = {"value": value, "reason": "wrong"}
    assert operator.post("/api/retractions", retraction)["evidence"] == 0
    assert value in api.blocklist()
    assert api.post("/api/retractions", retraction)["delisted"] == 1
    assert value not in api.blocklist()


@pytest.mark.parametrize("path", ["/api/allowlist", "/api/pins"])
def test_a_shared_entry_for_a_marked_value_is_refused_and_leaves_no_trace(callers, path):
    api, operator, name = callers["analyst"], callers["operator"], f"{fresh('kept')}.example"
    api.post("/api/import", name, tlp="red")
    for value in (name, api.lookup(name)["id"], f"www.{name}"):
        error = api.refused(409, "POST", path, {"value": value, "reason": "a", "confirm": True})
        assert error["code"] == "would_disclose"
    assert name not in str([operator.get(each) for each in (path, "/api/audit-log", "/api/iocs")])
    assert operator.lookup(name)["whitelistReason"] is None
    submit(operator, threat(name, "domain"))
    assert api.post(path, {"value": name, "reason": "known to all"})["affected"] == 1


def test_an_allowlist_entry_counts_the_marked_values_that_its_maker_sees(callers):
    api, name = callers["analyst"], f"{fresh('ours')}.example"
    api.post("/api/import", f"{name}\na.{name}", tlp="amber")
    submit(callers["operator"], threat(f"b.{name}", "domain", tlp="amber"))
    form = {"value": name, "reason": "ours", "disclose": True}
    assert [api.post("/api/allowlist", form)["affected"] for _ in range(2)] == [2, 0]
    assert api.lookup(name)["status"] == "whitelisted"


@pytest.mark.parametrize("kind", ["sighting", "false-positive"])
@pytest.mark.parametrize(("who", "tlp"), [("analyst", "red"), ("green siem", "green")])
def test_a_sighting_takes_the_marking_through_which_its_value_is_known(callers, who, tlp, kind):
    name, address = f"{fresh('seen')}.example", f"2001:db8:{uuid.uuid4().hex[:4]}:f::"
    callers["analyst"].post("/api/import", f"{name}\n{address}/64", tlp=tlp)
    for value in (name, f"www.{name}", f"http://{name}/x", f"bob@{name}", f"{address}1"):
        before = callers["operator"].lookup(value, explain=True)
        callers[who].post("/api/sightings", {"value": value, "source": "siem", "type": kind})
        assert callers["operator"].lookup(value, explain=True) == before
        assert callers["operator"].get("/api/sightings", value=value) == []
        assert callers["analyst"].get("/api/sightings", value=value)[0]["source"] == "siem"
        assert bool(callers["viewer"].get("/api/sightings", value=value)) == (tlp != "red")
    for path in ("/api/iocs", "/api/feeds/iocs", "/api/audit-log"):
        assert name not in callers["operator"].send("GET", path).text


def test_a_sighting_is_clear_if_it_says_so_or_its_sender_needs_no_marked_evidence(callers):
    unseen, stated, both = (f"{fresh('seen')}.example" for _ in range(3))
    callers["analyst"].post("/api/import", f"{unseen}\n{stated}\n{both}", tlp="amber")
    submit(callers["operator"], threat(both, "domain"))
    for who, said in [
        ("green siem", {"value": unseen}),
        ("analyst", {"value": stated, "tlp": "clear"}),
        ("analyst", {"value": both}),
        ("analyst", {"value": f"www.{both}"}),
    ]:
        answer = callers[who].post("/api/sightings", said | {"source": "siem"})
        newest = callers["operator"].get("/api/sightings", value=said["value"])[0]
        assert newest["id"] == answer["sightingId"]


def test_agents_get_their_own_organisations_entries_but_no_red(world, callers):
    own, other = enrol(world.fleet.using(callers["admin"].token)), enrol(world.fleet)
    amber, red = fresh_ip(), fresh_ip()
    submit(callers["analyst"], threat(red, tlp="red"), threat(amber, tlp="amber"))

    def held(agent):
        text = agent.api.send("GET", "/api/feeds/agent-update").text
        return amber in text, red in text

    soon(lambda: held(own) == (True, False))
    assert held(other) == (False, False)


def test_a_protected_value_stays_off_the_lists_through_undoing(callers):
    api = callers["analyst"]
    ids = [api.post("/api/import", "10.1.2.3", tlp="green")["id"]]
    ids += [api.post("/api/import", "10.1.2.3", tlp="amber", name=name)["id"] for name in "ab"]
    for each in ids:
        api.delete(f"/api/imports/{each}")
        assert "10.1.2.3" not in api.blocklist()


def test_a_strangers_words_do_not_colour_marked_evidence(callers):
    api, value = callers["analyst"], fresh_ip()
    submit(callers["stranger"], threat(value, category="phishing", metadata={"note": "lies"}))
    submit(api, threat(value, tlp="amber"))
    found = api.lookup(value)
    assert (found["categories"], found["metadata"].get("note")) == ([], None)


def test_a_limit_keeps_the_worst_of_marked_and_shared_entries(alone):
    worst, weak = fresh_ip(), fresh_ip()
    submit(alone.intel, threat(worst, severity="critical"), threat(weak, tlp="amber"))
    assert alone.intel.blocklist(limit=1) == [worst]


def test_a_marked_withdrawal_of_a_clear_entry_changes_nothing_outside_and_says_so(callers):
    api, value, own = callers["analyst"], fresh_ip(), {"uuid": str(uuid.uuid4())}
    api.post("/api/import", misp(fresh(), value, attribute=own))
    withdrawal = misp(fresh(), value, ["tlp:amber"], attribute=own | {"deleted": True})
    assert value in api.post("/api/import", withdrawal)["warnings"][-1]
    assert value in callers["stranger"].blocklist()

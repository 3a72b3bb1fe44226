import pytest

from tests.support.api import soon
from tests.support.samples import fresh_hash, submit, threat, trap

KEYS = "/api/community/keys"


def stranger(intel, number=0):
    guest = intel.using(None).with_headers(X_Forwarded_For=f"2001:db8:{number:x}::1")
    return guest.using(guest.post(KEYS)["key"])


@pytest.mark.parametrize("crowd", [20, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_crowd_changes_no_list_and_no_campaign_and_reads_nothing_private(alone, crowd):
    intel, victim, attacker, payload = alone.intel, "198.51.100.1", "203.0.113.1", fresh_hash()
    intel.post("/api/trap-intel", trap(attacker=attacker, credentials=[{"password": "private"}]))
    submit(intel, threat(attacker, metadata={"campaign": "Real"}))
    submit(intel, threat(victim, severity="low", confidence=1))
    campaigns, feed = intel.get("/api/campaigns"), intel.get("/api/feeds/iocs")
    for number in range(crowd):
        key = stranger(intel, number)
        lies = [
            threat(each, severity="critical", source="honeypot", metadata={"campaign": "Real"})
            for each in (victim, attacker, "198.51.100.2")
        ]
        submit(key, *lies, threat(attacker, confidence=0))
        key.post("/api/trap-intel", trap(payloads=[payload]))
    assert intel.blocklist() == [attacker]
    assert intel.lookup(victim)["reputation"] == intel.lookup("198.51.100.2")["reputation"] == 40
    assert intel.get("/api/campaigns") == campaigns
    assert {each["value"] for each in intel.get("/api/feeds/iocs")["iocs"]} == {
        each["value"] for each in feed["iocs"]
    }
    for path in ("/api/allowlist", "/api/retractions", "/api/pins"):
        key.refused(403, "POST", path, {"value": attacker, "reason": "take it off"})
    key.refused(403, "GET", "/api/sightings", value=attacker)
    key.refused(403, "GET", "/api/audit-log")
    seen = key.lookup(attacker, explain=True)
    assert "private" not in str(seen)
    assert [
        each["reporter"] for each in seen["explanation"]["evidence"] if each["trust"] == "trusted"
    ] == [None]


def test_an_address_gets_five_keys_a_day(alone):
    guest = alone.intel.using(None)
    alone.begin_window(86_400)
    assert [guest.status("POST", KEYS) for _ in range(6)] == [201] * 5 + [429]
    alone.clock.advance(days=1)
    guest.post(KEYS)


@pytest.mark.parametrize(("setting", "reading"), [("read", 200), ("off", 401)])
def test_closing_the_tier_ends_its_keys(alone, setting, reading):
    key, closed = stranger(alone.intel).token, alone.start("intel", community=setting)
    closed.using(None).refused(403, "POST", KEYS)
    closed.using(key).refused(401, "POST", "/api/threats", {"threats": [threat()]})
    assert closed.using(None).status("GET", "/api/stats") == reading


def test_a_community_key_has_a_tenth_of_the_rate_and_a_daily_quota(make_world):
    key = stranger(make_world("intel", stored_bytes_per_day=1000).intel)
    assert key.send("GET", "/api/iocs/203.0.113.1").headers["ratelimit-limit"] == "1200"
    refusal = key.refused(429, "POST", "/api/threats", {"threats": [threat() for _ in range(20)]})
    assert "1000 stored bytes a day" in refusal["error"]


def test_idle_community_reports_and_old_sightings_are_deleted_and_the_rest_stays(alone):
    intel, kept = alone.intel, fresh_hash()
    submit(stranger(intel), threat("198.51.100.1"), threat(kept, "hash"))
    submit(intel, threat(kept, "hash"))
    alone.clock.advance(days=31)
    soon(lambda: intel.lookup("198.51.100.1")["status"] == "unknown")
    assert intel.get("/api/stats")["totalIocs"] == 1
    series = intel.get("/api/query/timeseries", period="90d")["series"]
    assert sum(point["sightings"] for point in series) == 3
    alone.clock.advance(days=60)
    soon(lambda: intel.get("/api/sightings", value=kept) == [])
    assert (intel.lookup(kept)["reputation"], intel.get("/api/stats")["totalSightings"]) == (15, 3)

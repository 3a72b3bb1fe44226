import ipaddress
from functools import partial

from tests.support.api import soon
from tests.support.samples import ago, fresh, fresh_ip, sign_up, submit, threat, together


def allow(intel, value, **fields):
    return intel.post("/api/allowlist", {"value": value, "reason": "a partner"} | fields)


def test_an_allowlisted_range_acts_on_what_is_stored_and_outlasts_new_reports(alone):
    intel = alone.intel
    submit(intel, threat("203.0.113.5"))
    entry = allow(intel, "203.0.113.0/24")
    assert entry["affected"] == 1
    intel.post("/api/sightings", {"value": "203.0.113.5", "source": "test"})
    found = intel.lookup("203.0.113.5")
    assert (found["status"], found["whitelistReason"]) == ("whitelisted", "allowlisted: a partner")
    assert intel.using(None).lookup("203.0.113.5")["whitelistReason"] == "allowlisted"
    assert intel.blocklist(minReputation=100) == intel.get("/api/feeds/iocs")["iocs"] == []
    assert intel.get("/api/feeds/agent-update")["iocs"]["ipBlocklist"] == []
    intel.delete(f"/api/allowlist/{entry['id']}")
    assert intel.blocklist() == ["203.0.113.5"]


def test_a_range_is_cut_around_an_allowlisted_address_whichever_comes_first(alone):
    intel = alone.intel

    def missing():
        served = {ip for entry in intel.blocklist() for ip in ipaddress.ip_network(entry)}
        return set(map(str, set(ipaddress.ip_network("198.51.100.0/24")) - served))

    allow(intel, "198.51.100.7")
    submit(intel, threat("198.51.100.0/24"))
    assert missing() == {"198.51.100.7"}
    allow(intel, "198.51.100.200", expiresAt=ago(alone, hours=-1))
    assert missing() == {"198.51.100.7", "198.51.100.200"}
    assert intel.lookup("198.51.100.200")["listed"] is False
    alone.clock.advance(hours=1)
    soon(lambda: missing() == {"198.51.100.7"})


def test_an_allowlisted_domain_covers_its_subdomains_and_no_lookalike(intel):
    names = ["bank.example", "www.bank.example", "mybank.example"]
    submit(intel, *(threat(name, "domain") for name in names[1:]))
    allow(intel, "bank.example")
    submit(intel, threat("bank.example", "domain"), threat("a.bank.example", "domain"))
    statuses = [intel.lookup(name)["status"] for name in ["a.bank.example", *names]]
    assert statuses == ["whitelisted"] * 3 + ["active"]


def test_no_report_on_another_worker_slips_past_a_new_entry(alone):
    workers = [alone.intel, alone.start("intel")]
    for third in range(8):
        batches = [[threat(f"198.51.100.{third * 32 + n}")] for n in range(10)]
        writes = [partial(submit, workers[n % 2], *batch) for n, batch in enumerate(batches)]
        together(
            *writes[:5], partial(allow, workers[0], f"198.51.100.{third * 32}/27"), *writes[5:]
        )
    assert alone.intel.total("/api/iocs", status="whitelisted") == 80


def test_a_pin_lists_until_it_ends_and_protection_beats_it(intel):
    value = fresh_ip()
    pin = intel.post("/api/pins", {"value": value, "reason": "an incident"})
    assert intel.lookup(value)["reputation"] == 0
    assert value in intel.blocklist(limit=intel.total("/api/pins"))  # other tests leave some
    entry = allow(intel, value)
    assert value not in intel.blocklist()
    assert intel.post("/api/pins", {"value": value, "reason": "again"})["warnings"]
    intel.delete(f"/api/allowlist/{entry['id']}")
    assert value in intel.blocklist()
    intel.delete(f"/api/pins/{pin['id']}")
    assert intel.lookup(value)["status"] == "expired"


def test_only_a_trusted_analyst_overrides_and_only_their_own_entries(world, intel):
    form = {"value": fresh_ip(), "reason": "because"}
    entry = intel.post("/api/allowlist", form)
    for path in ("/api/allowlist", "/api/pins"):
        intel.using(sign_up(world).token).refused(403, "POST", path, form)
        intel.using(world.key("reporter")).refused(403, "POST", path, form)
    partner = intel.using(world.key("analyst", org_id=fresh("org")))
    partner.refused(404, "DELETE", f"/api/allowlist/{entry['id']}")


def test_a_retraction_takes_back_only_the_organisations_own_evidence(world, intel):
    ours, theirs = (intel.using(world.key("analyst", org_id=fresh("org"))) for _ in range(2))
    value = fresh_ip()
    submit(ours, threat(value, severity="critical"))
    submit(theirs, threat(value))
    explanation = ours.lookup(value, explain=True)["explanation"]
    weights = [(each["weight"], each["reporter"] is None) for each in explanation["evidence"]]
    assert weights == [(4.8, False), (2.4, True)]
    assert ago(world, days=-34) > explanation["listedUntil"] > ago(world, days=-33)
    answer = ours.post("/api/retractions", {"value": value, "reason": "a mistake"})
    assert (answer["evidence"], answer["delisted"], intel.lookup(value)["reputation"]) == (1, 0, 15)
    assert "still listed" in answer["warnings"][0]
    theirs.post("/api/retractions", {"value": value, "reason": "a mistake"})
    assert intel.lookup(value)["status"] == "expired"
    assert value not in intel.blocklist()


def test_an_operator_retracts_all_of_a_leaked_key(world, intel):
    key = world.account.post("/api/keys", {"name": "leaked", "role": "reporter"})
    values = [fresh_ip() for _ in range(600)]
    intel.using(key["key"]).post("/api/import", "\n".join(values))
    submit(intel, threat(values[0]))
    answer = intel.post("/api/retractions", {"reporter": key["id"], "reason": "leaked"})
    assert (answer["evidence"], answer["delisted"]) == (600, 599)
    assert set(values) & set(intel.blocklist()) == {values[0]}


def test_switching_a_part_of_the_protection_judges_what_is_stored_again(alone):
    submit(alone.intel, threat("10.0.0.1"), threat("8.8.8.8"))
    alone.stop()
    intel = alone.start("intel", unprotect="special")
    alone.clock.advance(seconds=5)
    soon(lambda: intel.blocklist() == ["10.0.0.1"])


def test_strangers_do_not_describe_a_pinned_value(world, intel):
    stranger, value = intel.using(sign_up(world).token), fresh_ip()
    lie = threat(value, category="phishing", metadata={"country": "KP"})
    submit(stranger, lie)
    intel.post("/api/pins", {"value": value, "reason": "an incident"})
    submit(stranger, lie)
    assert (intel.lookup(value)["categories"], intel.lookup(value)["metadata"]) == ([], {})


def test_an_undoing_that_leaves_something_blocked_says_so(intel):
    parent = f"{fresh()}.example"
    names = [parent, f"a.{parent}", f"b.{parent}"]
    submit(
        intel, *(threat(name, "domain") for name in names), threat(f"http://a.{parent}/x", "url")
    )
    urls, above = allow(intel, names[1])["warnings"]
    assert urls.startswith("1 listed URLs")
    assert above.startswith(f"{parent} is listed")
    (warning,) = intel.post("/api/retractions", {"value": names[2], "reason": "wrong"})["warnings"]
    assert f"as a part of {parent}" in warning

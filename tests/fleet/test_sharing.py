"""What of an agent's events reaches intel."""

import pytest

from tests.support.api import soon
from tests.support.samples import (
    ago,
    beat,
    brute_force,
    enrol,
    fresh_hash,
    fresh_ip,
    mistype,
    report,
    sign_in,
    sign_up,
)


def status(world, value):
    world.settle()
    return world.intel.lookup(value)["status"]


def test_intel_gets_the_attacker_and_the_malware_and_nothing_of_the_host(world, fleet):
    agent, attacker, digest, visited = enrol(fleet), fresh_ip(), fresh_hash(), fresh_ip()
    details = {"sha256": digest, "path": "/home/someone/x", "destinationIp": visited}
    report(
        agent,
        brute_force(attacker),
        {"type": "malware_detected", "severity": "high", "details": details},
    )
    assert status(world, visited) == "unknown"
    found = world.intel.lookup(attacker)
    assert (found["source"], found["category"], found["reputation"]) == (
        "guard-agent",
        "bruteforce",
        40,
    )
    assert found["metadata"] == {"mitreIds": ["T1110"]}
    assert world.intel.lookup(digest)["metadata"] == {}


def test_ranges_private_addresses_and_the_fleets_own_are_not_shared(world, fleet):
    office, declared = fresh_ip(), fresh_ip()
    agent = enrol(fleet.with_headers(X_Forwarded_For=office), ip=declared)
    values = [office, declared, "10.9.8.7", "2001:db8:f1::/48"]
    report(agent, *map(brute_force, values))
    assert {status(world, value) for value in values} == {"unknown"}


def test_an_organisation_shares_nothing_until_it_chooses_to(world):
    agent, attacker = enrol(world.fleet.using(sign_up(world).token)), fresh_ip()
    report(agent, brute_force(attacker))
    assert status(world, attacker) == "unknown"


def test_a_blocklist_hit_is_a_sighting_of_no_weight(world, fleet):
    first, second, attacker = enrol(fleet), enrol(fleet), fresh_ip()
    report(first, brute_force(attacker))
    report(second, brute_force(attacker, type="blocklist_hit"))
    world.settle()
    found = world.intel.lookup(attacker)
    assert (found["sightings"], found["reputation"]) == (2, 40)


def test_a_repeated_event_id_is_stored_and_shared_once(world, fleet):
    agent, attacker = enrol(fleet), fresh_ip()
    event = brute_force(attacker, eventId="spool-1")
    ids = report(agent, event, event)["eventIds"] + report(agent, event)["eventIds"]
    assert len(ids) == 3
    assert len(set(ids)) == 1
    world.settle()
    assert world.intel.lookup(attacker)["sightings"] == 1


@pytest.mark.parametrize("severity", ["low", "medium"])
def test_failures_are_shared_once_one_host_has_counted_ten_and_then_all_are(world, fleet, severity):
    first, second, third = (enrol(fleet) for _ in range(3))
    failure = mistype(address := fresh_ip(), severity=severity)
    for agent in (first, second):
        report(agent, *[failure] * 9)
    assert status(world, address) == "unknown"

    report(first, failure)
    world.settle()
    found = world.intel.lookup(address, explain=True)
    assert (found["sightings"], found["explanation"]["reporters"], found["listed"]) == (19, 2, True)
    report(third, failure)
    world.settle()
    assert world.intel.lookup(address)["sightings"] == 20


def test_the_ten_must_lie_within_one_hour_of_the_events_own_times(world, fleet):
    agent, slow, late = enrol(fleet), fresh_ip(), fresh_ip()
    report(agent, *(mistype(slow, timestamp=ago(world, minutes=7 * n)) for n in range(30)))
    report(agent, *(mistype(late, timestamp=ago(world, days=1, minutes=n)) for n in range(10)))
    assert [status(world, each) for each in (slow, late)] == ["unknown", "active"]


def test_an_event_counts_for_as_many_attempts_as_it_says(world, fleet):
    agent, few, many = enrol(fleet), fresh_ip(), fresh_ip()
    for address, attempts in [(few, 8), (few, "many"), (many, 10)]:
        report(agent, mistype(address, details={"sourceIp": address, "attempts": attempts}))
    assert [status(world, each) for each in (few, many)] == ["unknown", "active"]


@pytest.mark.parametrize("service", ["ssh", "imap", "http"])
def test_failures_that_a_success_has_cleared_make_no_attack(world, fleet, service):
    agent, address = enrol(fleet), fresh_ip()
    beat(agent, vouches=False)
    report(agent, *([mistype(address)] * 4 + [sign_in(address, service=service)]) * 3)
    assert status(world, address) == "unknown"


def test_what_hosts_have_never_block_or_know_is_not_shared_at_any_severity(world, fleet):
    attacked, other = enrol(fleet), enrol(fleet)
    own, spared, known = values = [fresh_ip() for _ in range(3)]
    beat(other, addresses=[own], neverBlock=[spared])
    report(other, sign_in(known))
    report(attacked, *(brute_force(each, severity="critical") for each in values))
    report(attacked, *(mistype(each) for each in values * 150))
    assert {status(world, value) for value in values} == {"unknown"}


@pytest.mark.parametrize("severity", ["medium", "high"])
def test_reports_are_withdrawn_when_a_host_turns_out_to_have_the_address(world, fleet, severity):
    report(enrol(fleet), *[mistype(address := fresh_ip(), severity=severity)] * 10)
    assert status(world, address) == "active"
    beat(enrol(fleet), addresses=[address])
    soon(lambda: status(world, address) == "expired")


def test_web_attacks_are_shared_once_one_host_has_counted_ten_at_any_severity(world, fleet):
    agent, address = enrol(fleet), fresh_ip()
    probe = brute_force(address, type="web_attack")
    report(agent, *[probe] * 9)
    assert status(world, address) == "unknown"
    report(agent, probe)
    world.settle()
    found = world.intel.lookup(address)
    assert (found["sightings"], found["category"]) == (10, "exploit")


def test_a_stale_password_is_no_attack_but_trying_many_users_or_a_login_page_is(world, fleet):
    def failure(address, service, user):
        return mistype(address, details={"sourceIp": address, "service": service, "user": user})

    agent, carrier, sprayer, poster = enrol(fleet), fresh_ip(), fresh_ip(), fresh_ip()
    stale = [("imap", "alice"), ("smtp", None), ("http", "bob")]
    report(agent, *(failure(carrier, *each) for each in stale * 30))
    report(agent, *(failure(sprayer, "imap", f"user{n}") for n in range(10)))
    report(agent, *[failure(poster, "http", None)] * 10)
    assert [status(world, e) for e in (carrier, sprayer, poster)] == ["unknown", "active", "active"]


def test_a_match_of_the_rules_that_all_hosts_have_is_not_shared(world, fleet):
    address, listed, innocent = fresh_ip(), fresh_hash(), fresh_hash()
    report(
        enrol(fleet),
        *(brute_force(address, type=each) for each in ("suspicious_log", "suspicious_process")),
        brute_force(None, type="malware_detected", details={"listedHash": listed}),
        brute_force(None, type="malware_detected", details={"fileSha256": innocent}),
    )
    assert {status(world, each) for each in (address, listed, innocent)} == {"unknown"}

"""What of an agent's events reaches intel."""

from tests.support.samples import brute_force, enrol, fresh_hash, fresh_ip, report, sign_up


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

import pytest

from tests.support.samples import (
    ago,
    brute_force,
    enrol,
    fresh,
    fresh_hash,
    fresh_ip,
    report,
    sign_up,
    submit,
    threat,
)
from vedette_fleet.compliance.erasure import store as erasure
from vedette_fleet.intel_replica import IntelReplica
from vedette_fleet.telemetry.exposures import matcher
from vedette_runtime.db import migrations
from vedette_schema.events import IndicatorChange, IndicatorsChanged
from vedette_schema.indicators import indicator_id

[MIGRATION_20] = (text for name, text in migrations.known("fleet").items() if "0020" in name)


def contact(**details):
    return {"type": "connection", "severity": "low", "details": details}


def exposures(world, fleet):
    world.settle()
    return {each["value"]: each for each in fleet.get("/api/exposures")}


def announcements(fleet):
    with fleet.stream(last_id=0, types="exposure_found,policy_created") as stream:
        marker = fleet.post("/api/policy", {"name": "marker", "rules": []})
        frames = stream.until("policy_created", policyId=marker["id"])
    return [frame.data for frame in frames if frame.name == "exposure_found"]


def test_a_later_listing_finds_a_hash_even_if_it_was_cut_from_the_details(world, fleet):
    kept, cut = fresh_hash(), fresh_hash()
    filler = {f"field{number}": "x" * 30 for number in range(2000)}
    report(enrol(fleet), contact(sha256=kept), contact(**filler, sha256=cut))
    assert cut not in str(fleet.get("/api/threats"))
    assert exposures(world, fleet) == {}
    world.intel.post("/api/import", f"{kept}\n{cut}")
    assert exposures(world, fleet).keys() == {kept, cut}


def test_an_import_exposes_the_organisation_that_saw_the_domain_and_no_other(world, fleet):
    domain, other = f"{fresh()}.example", fleet.using(world.key("admin", org_id=fresh("org")))
    busy, quiet = enrol(fleet), enrol(fleet)
    first, last = ago(world, days=9), ago(world, days=2)
    report(busy, *(contact(domain=domain) | {"timestamp": at} for at in (first, last)))
    report(quiet, contact(domain=domain.upper()) | {"timestamp": last})
    report(enrol(other), contact(domain=f"{fresh()}.example"))
    assert exposures(world, fleet) == {}
    world.intel.post("/api/import", domain)
    (found,) = exposures(world, fleet).values()
    assert (found["value"], found["count"], found["hostCount"]) == (domain, 3, 2)
    assert (found["firstSeen"], found["lastSeen"]) == (first, last)
    assert found["hosts"] == [
        {"agentId": busy.id, "hostname": busy.hostname, "count": 2},
        {"agentId": quiet.id, "hostname": quiet.hostname, "count": 1},
    ]
    assert announcements(fleet) == [{"count": 1, "values": [domain]}]
    assert (exposures(world, other), announcements(other)) == ({}, [])


def test_a_batch_of_any_types_is_announced_once_and_not_again(world, fleet):
    agent, address, digest = enrol(fleet), fresh_ip(), fresh_hash()
    url = f"https://{fresh()}.example/payload"
    report(agent, contact(destinationIp=address, url=url, sha256=digest))
    submit(world.intel, threat(address), threat(url, "url"), threat(digest, "hash"))
    found = exposures(world, fleet)
    assert found.keys() == {address, url, digest}

    report(agent, contact(url=url))
    as_in_a_snapshot = IndicatorsChanged(
        [
            IndicatorChange(each["indicatorId"], each["type"], value, listed=True, relisted=True)
            for value, each in found.items()
        ]
    )
    world.transact("fleet", lambda tx: IntelReplica().apply(tx, [as_in_a_snapshot]))
    assert exposures(world, fleet)[url]["count"] == 2
    assert [each["count"] for each in announcements(fleet)] == [3]


def test_events_that_were_the_evidence_do_not_count(world, fleet):
    attacker, digest, blocked = fresh_ip(), fresh_hash(), fresh_ip()
    unsharing = fleet.using(sign_up(world).token)
    for organisation in (unsharing, fleet):
        report(
            enrol(organisation),
            brute_force(attacker),
            contact(sha256=digest) | {"type": "malware_detected"},
            contact(destinationIp=blocked) | {"type": "blocklist_hit"},
        )
    submit(world.intel, threat(attacker), threat(digest, "hash"), threat(blocked))
    assert exposures(world, fleet) == {}
    assert exposures(world, unsharing).keys() == {attacker, digest}


@pytest.mark.parametrize("events_first", [True, False])
def test_a_listing_matches_all_within_it_whichever_comes_first(world, fleet, events_first):
    agent, domain, url = enrol(fleet), f"{fresh()}.example", f"https://{fresh()}.example/a"
    prefix, address, digest = f"2001:db8:7{events_first:d}", fresh_ip(), fresh_hash()
    network = f"{prefix}::/64"
    matching = {
        network: [
            contact(destinationIp=f"{prefix}::1"),
            contact(url=f"http://[{prefix}::2]:8080/x.sh"),
            brute_force(f"{prefix}::3"),
        ],
        domain: [
            contact(domain=f"a.b.{domain}"),
            contact(url=f"https://{domain}/login"),
            contact(domain=domain, url=f"https://www.{domain}/"),
            contact(url=f"https://{domain}/{'long' * 1900}", notes=["x" * 200] * 400),
        ],
        address: [contact(url=f"http://[{address}]/")],
        url: [contact(url=url)],
        digest: [contact(sha256=digest)],
    }
    innocent = [
        contact(destinationIp=f"{prefix}:1::1", domain=f"not{domain}", url=f"{url}b"),
        contact(domain=f"{domain}.example", url=f"https://other.example/{domain}"),
        contact(domain=domain) | {"type": "blocklist_hit"},
    ]
    kinds = {network: "ip", domain: "domain", address: "ip", url: "url", digest: "hash"}
    steps = [
        lambda: report(agent, *innocent, *(each for group in matching.values() for each in group)),
        lambda: submit(world.intel, *(threat(value, kind) for value, kind in kinds.items())),
    ]
    for step in steps if events_first else reversed(steps):
        assert exposures(world, fleet) == {}
        step()

    counts = {value: each["count"] for value, each in exposures(world, fleet).items()}
    assert counts == {value: len(events) for value, events in matching.items()}
    assert fleet.total("/api/threats", indicator=network) == 3

    report(enrol(fleet), contact(domain=f"new.{domain}"))
    found = exposures(world, fleet)[domain]
    assert (found["count"], found["hostCount"]) == (5, 2)
    assert [each["count"] for each in announcements(fleet)] == [5]


def test_an_arrival_is_announced_with_nobody_asking(world, fleet):
    submit(world.intel, threat(domain := f"{fresh()}.example", "domain"))
    world.settle()
    with fleet.stream() as stream:
        report(enrol(fleet), contact(domain=f"www.{domain}"))
        assert stream.next("exposure_found").data["values"] == [domain]


def test_failures_that_were_too_few_to_be_shared_are_no_evidence_and_so_count(world, fleet):
    submit(world.intel, threat(address := fresh_ip()))
    world.settle()
    report(enrol(fleet), *[brute_force(address, severity="medium")] * 9)
    assert exposures(world, fleet)[address]["count"] == 9


def test_rule_matches_and_a_lone_web_attack_are_no_evidence_and_so_count(world, fleet):
    prober, logged, digest = fresh_ip(), fresh_ip(), fresh_hash()
    report(
        enrol(fleet),
        brute_force(prober, type="web_attack"),
        brute_force(logged, type="suspicious_log"),
        contact(fileSha256=digest, listedHash=digest) | {"type": "malware_detected"},
    )
    submit(world.intel, threat(prober), threat(logged), threat(digest, "hash"))
    assert exposures(world, fleet).keys() == {prober, logged, digest}


def test_exposures_are_found_by_an_address(world, fleet):
    agent, address, other, domain = enrol(fleet), fresh_ip(), fresh_ip(), f"{fresh()}.example"
    report(agent, contact(destinationIp=address, domain=domain), contact(destinationIp=other))
    submit(world.intel, threat(address), threat(other), threat(domain, "domain"))
    assert exposures(world, fleet).keys() == {address, other, domain}

    assert [each["value"] for each in fleet.get("/api/exposures", address=address)] == [address]
    assert fleet.total("/api/exposures", address=address) == 1
    fleet.refused(400, "GET", f"/api/exposures?address={domain}")


def test_an_attacker_from_before_receipts_is_found_and_can_be_erased(make_world):
    world, address = make_world("fleet", "intel"), fresh_ip()
    report(enrol(world.fleet), brute_force(address, severity="low"))
    assert exposures(world, world.fleet) == {}
    world.sql("fleet", "TRUNCATE mentioned, receipts")
    world.sql("fleet", "DROP TABLE late_agents, late_scan;" + MIGRATION_20)
    world.intel.post("/api/import", address)
    assert exposures(world, world.fleet)[address]["count"] == 1
    world.transact("fleet", lambda tx: erasure.delete_some_events(tx, "threats", "default"))
    assert world.sql("fleet", "TABLE mentioned") == []


def test_a_historic_import_is_matched_however_far_matching_is_behind(make_world, monkeypatch):
    world, digests = make_world("fleet"), [fresh_hash() for _ in range(25)]
    agent = enrol(world.fleet)
    for digest in digests:
        report(agent, contact(sha256=digest))
    monkeypatch.setattr(matcher, "_BATCHES_AT_ONCE", 1)
    last = IndicatorChange(indicator_id(digests[-1]), "hash", digests[-1], historic=True)

    async def import_while_behind(tx):
        await tx.lock("exposures")
        await tx.execute("WITH emptied AS (DELETE FROM mentioned) UPDATE matched SET receipt = 0")
        await matcher.look_back(tx, [last])

    world.transact("fleet", import_while_behind)
    assert [each["value"] for each in world.fleet.get("/api/exposures")] == [last.value]

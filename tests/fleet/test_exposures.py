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
from vedette_fleet.updates.replica import IntelReplica
from vedette_schema.events import IndicatorChange, IndicatorsChanged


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

"""An organisation's restricted entries reach its own agents and people, and nobody else."""

import ipaddress
import random
from types import SimpleNamespace

import pytest

from tests.support.api import soon
from tests.support.histories import caller
from tests.support.mirrors import UpdateMirror, held
from tests.support.samples import (
    act,
    beat,
    enrol,
    fresh,
    fresh_group,
    fresh_hash,
    fresh_ip,
    report,
    sign_in,
)
from vedette_fleet.enforcement.spared import publisher
from vedette_fleet.intel_replica import IntelReplica
from vedette_schema.events import IndicatorChange, IndicatorsChanged, MarkedChanged
from vedette_schema.indicators import indicator_id

UPDATE = "/api/feeds/agent-update"


def tell(world, org, value, kind="ip", ceiling="amber+strict", **fields):
    """As intel would: of an organisation's marked entry, or with none of a shared one."""
    fields = {"listed": True, "relisted": True} | fields
    changes = [IndicatorChange(indicator_id(value), kind, value, **fields)]
    event = MarkedChanged(org, ceiling, changes) if org else IndicatorsChanged(changes)
    world.transact("fleet", lambda tx: IntelReplica().apply(tx, [event]))


def publish_spared(world):
    while world.sql("fleet", "SELECT 1 FROM spared WHERE version_at IS NULL"):
        world.transact("fleet", publisher.publish)


def fresh_range():
    return ipaddress.ip_network(f"2001:db8:bbbb:{fresh_group()}::/124")


def contact(**details):
    return {"type": "connection", "severity": "low", "details": details}


def exposures(api, **query):
    page = api.envelope("GET", "/api/exposures", limit=200, **query)
    assert page["pagination"]["total"] == len(page["data"])
    return {each["value"]: each for each in page["data"]}


def replayed(world, api, name):
    with api.stream(last_id=0, types=f"{name},policy_created") as stream:
        marker = world.fleet.post("/api/policy", {"name": "marker", "rules": []})
        frames = stream.until("policy_created", policyId=marker["id"])
    return [frame.data for frame in frames if frame.name == name]


def as_operator(world, agent):
    """Asks for an agent's updates from another organisation."""
    return SimpleNamespace(
        get=lambda path, **query: world.fleet.get(path, agentId=agent.id, **query)
    )


def test_entries_reach_the_organisations_agents_and_move_nobody_elses_version(world, fleet, org):
    agent, stranger = enrol(fleet), enrol(world.fleet, org_id=fresh("org"))
    limited = fleet.using(world.key("viewer", org_id=org, maxTlp="green"))
    outsiders = [stranger.api, as_operator(world, agent), limited]
    world.settle()
    before, mirror = [each.get(UPDATE) for each in outsiders], UpdateMirror()
    mirror.sync(agent.api)
    values = {fresh_ip(): "ip", f"{fresh()}.example": "domain", fresh_hash(): "hash"}
    with agent.api.stream(types="bundle_updated") as stream:
        for value, kind in values.items():
            tell(world, org, value, kind)
        tell(world, org, other_ceiling := fresh_ip(), ceiling="green")
        update = mirror.sync(agent.api)
        stream.until("bundle_updated", version=update["version"])
    assert not update["full"]
    assert values.keys() <= mirror.held
    assert other_ceiling not in mirror.held
    assert beat(agent)["bundleVersion"] == update["version"]
    assert [each.get(UPDATE) for each in outsiders] == before
    for api in (stranger.api, world.fleet, limited):
        assert update["version"] not in str(replayed(world, api, "bundle_updated"))

    world.transact("fleet", IntelReplica().clear)
    assert mirror.sync(agent.api)["full"]
    assert not mirror.held


@pytest.mark.parametrize(("seed", "with_ranges"), [(1, False), (2, True), (3, True)])
def test_deltas_always_equal_a_full_update_inside_and_outside(world, fleet, org, seed, with_ranges):
    rng, agent, net = random.Random(seed), enrol(fleet), fresh_range()
    addresses = [str(net[1]), str(net[2]), fresh_ip()]
    kinds = dict.fromkeys(addresses, "ip") | {f"{fresh()}.example": "domain", fresh_hash(): "hash"}
    pieces = {str(cut := fresh_range()): [str(cut[0]), f"{cut[8]}/125"]}
    if with_ranges:
        kinds |= dict.fromkeys([str(net), f"{net[0]}/126", str(cut), str(cut[0])], "ip")
    listed, blocked, allowed, own = {org: set(), None: set()}, set(), {}, set()
    readers = [(agent.api, [org, None]), (as_operator(world, agent), [None])]
    mirrors = [(UpdateMirror(), UpdateMirror()) for _ in readers]

    for step in range(60):
        value, address, action = rng.choice(list(kinds)), rng.choice(addresses), rng.random()
        if action < 0.7:
            listed[side := rng.choice([org, None])] ^= {value}
            fields = {"pieces": pieces.get(value), "recut": value in pieces}
            tell(world, side, value, kinds[value], listed=value in listed[side], **fields)
        elif action < 0.86:
            block = {"value": address, "reason": "A reason", "duration": "1h"}
            if address in blocked:
                fleet.post("/api/unblock", {"value": address})
            else:
                fleet.post("/api/blocks", block)
        elif action < 0.92:
            own ^= {address}
            beat(agent, addresses=sorted(own))
            publish_spared(world)
        elif allowed:
            fleet.delete(f"/api/allowlist/{allowed.popitem()[1]}")
        elif "/" not in value:
            allowed[value] = fleet.post("/api/allowlist", {"value": value, "reason": "Ours"})["id"]
        blocked = {each["value"] for each in fleet.get("/api/blocks", status="active")}

        for (api, sides), (eager, lazy) in zip(readers, mirrors, strict=True):
            full = UpdateMirror()
            full.sync(api)
            for mirror in (eager, lazy) if step % 5 == 4 else (eager,):
                mirror.sync(api)
                assert (mirror.held, mirror.ends) == (full.held, full.ends), step
            if not with_ranges:
                lasting = set().union(*(listed[each] for each in sides)) - own - allowed.keys()
                assert full.held & kinds.keys() == lasting | blocked, step
                assert full.ends.keys() == blocked - lasting, step
    assert with_ranges or all(eager.deltas for eager, _ in mirrors)  # a cut range makes them full


def test_own_and_allowlisted_addresses_are_cut_out_of_a_marked_range(world, fleet, org):
    agent, net = enrol(fleet), fresh_range()
    tell(world, org, f"{net[0]}/126")
    beat(agent, addresses=[str(net[0])])
    fleet.post("/api/allowlist", {"value": str(net[3]), "reason": "Ours"})
    publish_spared(world)
    assert {each for each in held(agent) if each.startswith(str(net[0]))} == {
        str(net[1]),
        str(net[2]),
    }


def test_why_warnings_and_receipts_tell_of_an_entry_inside_alone(world, fleet, org):
    enrol(fleet)
    address = fresh_ip()
    block = fleet.post("/api/blocks", {"value": address, "reason": "A reason"})
    fleet.delete(path := f"/api/blocks/{block['id']}")
    world.settle()
    before = world.fleet.get("/api/why", value=address, org_id=org), world.fleet.get(path)
    tell(world, org, address)
    assert (world.fleet.get("/api/why", value=address, org_id=org), world.fleet.get(path)) == before
    assert not world.fleet.get("/api/why", value=address)["listings"]
    why = fleet.get("/api/why", value=address)
    assert (why["blocked"], why["listings"], why["markedListings"]) == (True, [address], [address])
    assert "restricted evidence" in fleet.get(path)["warnings"][0]
    assert "restricted evidence" in fleet.post("/api/unblock", {"value": address})["warnings"][0]
    tell(world, None, address)
    why = fleet.get("/api/why", value=address)
    assert (why["listings"], why["markedListings"]) == ([address], [])


def test_a_sign_in_from_a_marked_range_is_suspicious_in_that_organisation_alone(world, fleet, org):
    other, net = fleet.using(world.key("admin", org_id=fresh("org"))), fresh_range()
    tell(world, org, str(net))
    for api, expected in ((fleet, ["suspicious_sign_in"]), (other, [])):
        report(enrol(api), sign_in(str(net[5])))
        assert [each["type"] for each in api.get("/api/threats")] == expected


def test_a_marked_exposure_stays_inside_until_the_value_is_listed_for_all(world, fleet, org):
    other = fleet.using(world.key("admin", org_id=fresh("org")))
    agents, domain, url = (
        [enrol(fleet), enrol(other)],
        f"{fresh()}.example",
        f"http://{fresh()}.example/a",
    )
    hook = {"name": "hook", "url": "http://localhost", "events": ["exposure_found"]}
    deliveries = f"/api/channels/{fleet.post('/api/channels', hook)['id']}/deliveries"
    for agent in agents:
        report(agent, contact(domain=domain))
    everyones = exposures(world.fleet)
    tell(world, org, domain, "domain")
    tell(world, org, url, "url")
    for agent in agents:
        report(agent, contact(url=url), contact(domain=f"www.{domain}"))
    found = {k: (e["count"], e["marked"], e["listed"]) for k, e in exposures(fleet).items()}
    assert found == {domain: (2, True, True), url: (1, True, True)}
    assert replayed(world, fleet, "exposure_found") == [
        {"count": 1, "values": [each], "marked": True} for each in (domain, url)
    ]
    assert exposures(other) == exposures(world.fleet, org_id=org) == {}
    assert exposures(world.fleet) == everyones
    assert domain not in str(replayed(world, world.fleet, "exposure_found"))
    operator = fleet.using(world.key("operator", org_id=org))
    assert exposures(operator).keys() == everyones.keys() | {domain, url}

    tell(world, None, domain, "domain")
    assert {k: e["marked"] for k, e in exposures(fleet).items()} == {domain: False, url: True}
    assert [each["event"] for each in soon(lambda: fleet.get(deliveries))] == ["exposure_found"]

    tell(world, None, domain, "domain", listed=False)
    report(agents[0], contact(domain=domain))
    inside, outside = exposures(fleet)[domain], exposures(world.fleet, org_id=org)[domain]
    assert [(e["count"], e["listed"]) for e in (inside, outside)] == [(3, True), (2, False)]


@pytest.mark.parametrize("marked", [False, True])
def test_a_value_imported_too_old_to_list_is_still_searched_for(world, fleet, org, marked):
    agent, domain = enrol(fleet), f"{fresh()}.example"
    report(agent, contact(domain=f"www.{domain}"))
    tell(
        world,
        org if marked else None,
        domain,
        "domain",
        listed=False,
        relisted=False,
        historic=True,
    )
    found = exposures(fleet)[domain]
    assert (found["count"], found["listed"], found["marked"]) == (1, False, marked)
    assert domain not in held(agent)


def test_events_that_marked_entries_caused_name_them_only_inside(world, fleet, org):
    net, domain, public = fresh_range(), f"{fresh()}.example", fresh_ip()
    hit, signed_in, url = str(net[1]), str(net[2]), f"http://www.{domain}/a"
    tell(world, org, str(net))
    tell(world, org, domain, "domain")
    for owner in (org, None):
        tell(world, owner, public)
    config = {"scope": "fleet", "trigger": "blocklist_hit", "threshold": 1, "window": "1h"}
    fleet.post("/api/policy", {"name": "hits", "rules": [{"type": "block_ip", "config": config}]})
    details = [{"sourceIp": hit}, {"url": url}, {"sourceIp": public}]
    hits = [contact(**each) | {"type": "blocklist_hit"} for each in details]
    report(enrol(fleet), *hits, sign_in(signed_in))

    for path in ("threats", "threats/feed", "threats/summary", "blocks"):
        outside = str(world.fleet.get(f"/api/{path}", org_id=org))
        assert [each for each in (hit, signed_in, url, public) if each in outside] == [public], path
    for path in ("/api/threats", "/api/threats/feed"):
        assert all(each in str(fleet.get(path)) for each in (hit, signed_in, url, public))
    for value, count in ((hit, 1), (str(net), 2), (domain, 1)):
        assert len(fleet.get("/api/threats", indicator=value)) == count
        assert world.fleet.get("/api/threats", indicator=value, org_id=org) == []
    assert len(fleet.get("/api/why", value=hit)["activity"]) == 1
    assert world.fleet.get("/api/why", value=hit, org_id=org)["activity"] == []


def test_malware_that_only_marked_evidence_lists_is_not_shared(world, fleet, org):
    secret, other = fresh_hash(), fresh_hash()
    tell(world, org, secret, "hash")
    found = [contact(sha256=each) | {"type": "malware_detected"} for each in (secret, other)]
    report(enrol(fleet), *found)
    sql = "SELECT body FROM log WHERE type = 'reports_shared' AND body->>'orgId' = %s"
    ((shared,),) = world.sql("fleet", sql, org)
    assert [each["value"] for each in shared["reports"]] == [other]


def test_a_marked_hash_is_hidden_from_outsiders_from_detection_to_quarantine(world, fleet, org):
    agent, secret, public = enrol(fleet), fresh_hash(), fresh_hash()
    tell(world, org, secret, "hash")
    for digest in (secret, public):
        report(agent, contact(fileSha256=digest, listedHash=digest) | {"type": "malware_detected"})
        about = {"action": "quarantine_file", "trigger": "malware_detected"}
        about["details"] = {"file": {"sha256": digest}}
        approval = agent.api.post(f"{agent.path}/approvals", about)
        act(agent, digest[-6:], **about)
        action = fleet.get("/api/actions")[0]
        answers = [
            world.fleet.get(f"/api/approvals/{approval['id']}"),
            world.fleet.post(f"/api/approvals/{approval['id']}", {"approve": True}),
            world.fleet.get(f"/api/actions/{action['id']}"),
            world.fleet.post(f"/api/actions/{action['id']}/undo"),
        ]
        assert {digest in str(each) for each in answers} == {digest == public}
    for path in ("/api/threats", "/api/approvals", "/api/actions"):
        inside, outside = str(fleet.get(path)), str(world.fleet.get(path, org_id=org))
        assert (secret in inside, secret in outside, public in outside) == (True, False, True)


def test_stream_ids_and_an_agents_version_tell_of_no_marked_change(make_world):
    world = make_world("fleet", with_bus=True)
    inside, outside = world.fleet, caller(world, "operator", "elsewhere", service="fleet")
    agent = enrol(inside)

    def seen(api):
        pulse = agent.api.post(f"{agent.path}/heartbeat")
        agent.api.post(f"{agent.path}/heartbeat", {"bundleVersion": pulse["bundleVersion"]})
        with api.stream() as stream:
            return stream.connected["lastEventId"], api.get(agent.path)["bundleVersion"]

    def latest():
        sql = "SELECT (extract(epoch FROM at) * 1000)::bigint::text FROM log_head"
        return world.sql("fleet", sql)[0][0]

    seen(inside)
    soon(lambda: seen(outside)[0] == latest())
    before = seen(outside)
    tell(world, "default", fresh_ip())
    soon(lambda: seen(inside)[0] == latest() != before[0])
    assert seen(outside) == before
    assert seen(inside)[1] != before[1]
    with outside.stream(last_id=1) as stream:  # an entry's number must not say whether it exists
        assert len(stream.until("resync")) == 1


def test_a_hit_on_what_only_marked_evidence_lists_is_not_shared(world, fleet, org):
    net, secret, lately, public = fresh_range(), fresh_ip(), fresh_ip(), fresh_ip()
    for value in (str(net), secret, lately, public):
        tell(world, org, value)
    tell(world, org, lately, listed=False)
    tell(world, None, public)
    addresses = [str(net[1]), secret, lately, public]
    hits = [contact(sourceIp=each) | {"type": "blocklist_hit"} for each in addresses]
    report(enrol(fleet), *hits)
    sql = "SELECT body FROM log WHERE type = 'reports_shared' AND body->>'orgId' = %s"
    ((shared,),) = world.sql("fleet", sql, org)
    assert public in str(shared)
    assert not [each for each in addresses[:3] if each in str(shared)]

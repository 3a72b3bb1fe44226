from functools import partial

import pytest

from tests.support.api import soon, soon_passes
from tests.support.histories import caller
from tests.support.mirrors import UpdateMirror, held
from tests.support.samples import (
    ago,
    beat,
    block_rule,
    brute_force,
    enrol,
    fresh,
    fresh_ip,
    report,
    submit,
    threat,
    together,
)


def attack(agent, address, times=3, **fields):
    """With no weight at intel, whose lists would otherwise block the address too."""
    report(agent, *[brute_force(address, confidence=0, **fields)] * times)


def test_a_threshold_counts_the_organisations_recent_events_and_blocks_only_there(world, fleet):
    block_rule(fleet)
    one, other, outsider, address = enrol(fleet), enrol(fleet), enrol(world.fleet), fresh_ip()
    with other.api.stream() as stream:
        attack(one, address, 2)
        attack(one, address, timestamp=ago(world, hours=2))
        attack(one, address, type="port_scan")
        attack(outsider, address)
        assert fleet.get("/api/blocks") == []
        attack(other, address, 1)
        assert stream.next("block_created").data["value"] == address
    assert address in held(one)
    assert address not in held(outsider)


def test_a_threshold_acts_once_with_two_workers_and_across_a_restart(make_world):
    world = make_world("fleet")
    workers, address = [world.fleet, world.start("fleet")], fresh_ip()
    block_rule(world.fleet, threshold=8, duration="10m")
    agents = [enrol(workers[n % 2]) for n in range(8)]
    together(*(partial(attack, agent, address, 1) for agent in agents))
    assert world.fleet.total("/api/blocks", status="active") == 1
    world.stop()
    fleet = world.start("fleet")
    attack(agent := enrol(fleet), address, 8)
    assert world.sql("fleet", "SELECT count(*) FROM log WHERE type = 'block_created'") == [(1,)]
    world.clock.advance(minutes=10)
    soon(lambda: address not in held(agent))
    attack(agent, address, 7)
    assert [block["status"] for block in fleet.get("/api/blocks")] == ["expired"]


@pytest.mark.parametrize(
    ("address", "why"),
    [
        ("8.8.8.8", "protected"),
        ("10.1.2.3", "private"),
        ("169.254.1.1", "special"),
        ("198.51.100.77", "allowlisted"),
        ("203.0.113.77", "agents"),
    ],
)
def test_a_block_that_would_do_harm_is_withheld_once_with_the_reason(fleet, address, why):
    block_rule(fleet)
    fleet.post("/api/allowlist", {"value": "198.51.100.64/26", "reason": "a partner"})
    agent = enrol(fleet.with_headers(X_Forwarded_For="203.0.113.77"))
    attack(agent, address)
    attack(agent, address)
    (block,) = fleet.get("/api/blocks")
    assert (block["status"], why in block["outcome"]) == ("withheld", True)
    assert address not in held(agent)


def test_one_agent_causes_at_most_100_blocks_an_hour_private_ones_if_the_rule_says_so(fleet):
    block_rule(fleet, threshold=1, includePrivate=True)
    report(enrol(fleet), *(brute_force(f"10.0.0.{n}") for n in range(103)))
    assert [fleet.total("/api/blocks", status=each) for each in ("active", "withheld")] == [100, 3]


def test_a_receipt_names_the_agents_that_have_not_confirmed(fleet):
    quick, stopped, address = enrol(fleet), enrol(fleet), fresh_ip()

    def confirm(agent):
        version = agent.api.post(f"{agent.path}/heartbeat")["bundleVersion"]
        agent.api.post(f"{agent.path}/heartbeat", {"bundleVersion": version})

    path = f"/api/blocks/{fleet.post('/api/blocks', {'value': address, 'reason': 'by hand'})['id']}"
    confirm(quick)
    confirm(stopped)
    assert fleet.get(path)["receipt"]["confirmed"] == 2
    entry = fleet.post("/api/allowlist", {"value": address, "reason": "ours"})
    confirm(quick)
    for detail in (fleet.get(path), fleet.get(f"/api/allowlist/{entry['id']}")):
        waiting = [each["agentId"] for each in detail["receipt"]["waiting"]]
        assert (detail["receipt"]["total"], detail["receipt"]["confirmed"], waiting) == (
            2,
            1,
            [stopped.id],
        )
    assert fleet.get(path)["status"] == "lifted"
    assert fleet.get(path)["outcome"] == f"Allowlisted by {entry['createdBy']}: ours"


def test_deltas_keep_an_agent_at_intels_lists_plus_blocks_minus_the_allowlist(make_world):
    world = make_world()
    intel, fleet, mirror = world.intel, world.fleet, UpdateMirror()
    agent = enrol(fleet)

    def holds(*expected):
        world.settle()
        mirror.sync(agent.api)
        assert mirror.held == held(agent) == set(expected)

    def block(value):
        return f"/api/blocks/{fleet.post('/api/blocks', {'value': value, 'reason': 'test'})['id']}"

    submit(intel, threat("203.0.113.1"), threat("203.0.113.2"), threat("a.b.example", "domain"))
    both, other, own = map(block, ["203.0.113.1", "203.0.113.2", "203.0.113.3"])
    holds("203.0.113.1", "203.0.113.2", "203.0.113.3", "a.b.example")
    assert "Intel lists it too" in fleet.delete(both)["warnings"][0]
    fleet.delete(own)
    intel.post("/api/retractions", {"value": "203.0.113.2", "reason": "test"})
    holds("203.0.113.1", "203.0.113.2", "a.b.example")
    fleet.delete(other)
    for value in ("b.example", "203.0.113.0"):
        fleet.post(
            "/api/allowlist", {"value": value, "reason": "ours", "expiresAt": ago(world, hours=-1)}
        )
    submit(intel, threat("203.0.113.0/30"))
    holds("203.0.113.1", "203.0.113.2/31")
    intel.post("/api/retractions", {"value": "203.0.113.0/30", "reason": "test"})
    holds("203.0.113.1")
    world.clock.advance(hours=1)
    soon_passes(lambda: holds("203.0.113.1", "a.b.example"))


def test_what_is_allowlisted_is_not_shared_with_intel(world, fleet):
    fleet.post("/api/allowlist", {"value": (address := fresh_ip()), "reason": "our scanner"})
    attack(enrol(fleet), address)
    world.settle()
    assert world.intel.lookup(address)["status"] == "unknown"


def test_a_withheld_block_is_made_once_its_objection_has_gone(fleet):
    block_rule(fleet)
    agent, address = enrol(fleet), fresh_ip()
    entry = fleet.post("/api/allowlist", {"value": address, "reason": "for now"})
    attack(agent, address)
    fleet.delete(f"/api/allowlist/{entry['id']}")
    attack(agent, address, 1)
    assert [block["status"] for block in fleet.get("/api/blocks")] == ["active", "withheld"]


def test_of_several_matching_rules_the_longest_duration_holds(world, fleet):
    tiers = [(2, "10m"), (4, "1d"), (6, "permanent"), (1, "1m")]
    base = {"trigger": "brute_force", "scope": "fleet"}
    rules = [
        {"type": "block_ip", "config": base | {"threshold": n, "duration": d}} for n, d in tiers
    ]
    fleet.post("/api/policy", {"name": "Tiers", "rules": rules})
    agent, address = enrol(fleet), fresh_ip()
    attack(agent, address, 4)
    (block,) = fleet.get("/api/blocks")
    assert ago(world, hours=-23) < block["expiresAt"] <= ago(world, hours=-24)
    attack(agent, address, 2)
    assert fleet.get("/api/blocks") == [block | {"expiresAt": None}]


def test_a_rule_that_will_not_do_what_it_says_gets_a_warning(fleet):
    rules = [{"type": "block_ip", "config": {"scope": "fleet", "requireApproval": True}}]
    no_trigger, approval = fleet.post("/api/policy", {"name": "Odd", "rules": rules})["warnings"]
    assert "no trigger" in no_trigger
    assert "blocks at once" in approval


def test_no_rule_blocks_what_any_host_has_or_never_blocks(fleet):
    block_rule(fleet)
    attacked, other, own, office = enrol(fleet), enrol(fleet), fresh_ip(), "198.51.100.9"
    beat(other, addresses=[own.upper(), "fe80::1%eth0"], neverBlock=["198.51.100.0/24"])
    attack(attacked, own)
    attack(attacked, office)
    blocks = {block["value"]: block for block in fleet.get("/api/blocks")}
    assert [blocks[each]["status"] for each in (own, office)] == ["withheld"] * 2
    assert all(other.hostname in block["outcome"] for block in blocks.values())

    beat(other)
    attack(attacked, own, 1)
    assert own in held(attacked)


def test_a_rules_block_is_lifted_when_a_host_turns_out_to_have_the_address(fleet):
    block_rule(fleet)
    agent, own, by_hand = enrol(fleet), fresh_ip(), fresh_ip()
    attack(agent, own)
    fleet.post("/api/blocks", {"value": by_hand, "reason": "meant"})
    assert {own, by_hand} <= held(agent)
    beat(enrol(fleet), addresses=[own], neverBlock=[by_hand])
    soon(lambda: own not in held(agent))
    assert by_hand in held(agent)


def test_an_entry_on_intels_allowlist_holds_on_that_organisations_fleet_alone(world, fleet):
    outside = world.fleet.using(world.key("admin", org_id=fresh("org")))
    intel, blocked, later = world.intel.using(fleet.token), "192.0.2.65", "192.0.2.66"
    for each in (fleet, outside):
        block_rule(each)
    agent, outsider = enrol(fleet), enrol(outside)
    attack(agent, blocked)
    mirror = UpdateMirror()
    mirror.sync(agent.api)

    entry = intel.post("/api/allowlist", {"value": "192.0.2.64/26", "reason": "The office"})
    soon(lambda: fleet.get("/api/blocks", value=blocked)[0]["status"] == "lifted")
    attack(agent, later)
    attack(outsider, later)
    assert mirror.sync(agent.api)["allowlist"] == ["192.0.2.64/26"]
    assert not {blocked, later} & mirror.held
    assert later in held(outsider)
    (copy,) = fleet.get("/api/allowlist", source="intel")
    assert "on intel" in fleet.refused(409, "DELETE", f"/api/allowlist/{copy['id']}")["error"]

    intel.delete(f"/api/allowlist/{entry['id']}")
    world.settle()
    attack(agent, later, 1)
    assert later in held(agent)


def test_updates_say_when_a_block_ends_unless_intel_lists_the_address(world, fleet):
    block_rule(fleet, threshold=1, duration="10m")
    agent, address, mirror = enrol(fleet), fresh_ip(), UpdateMirror()

    def end():
        world.settle()
        mirror.sync(agent.api)
        whole = UpdateMirror()
        whole.sync(agent.api)
        assert (address in mirror.held, mirror.ends) == (True, whole.ends)
        return mirror.ends.get(address)

    attack(agent, address, 1)
    assert end() == (first := fleet.get("/api/blocks")[0]["expiresAt"])
    block_rule(fleet, threshold=1, duration="1d")
    attack(agent, address, 1)
    assert end() == (longer := fleet.get("/api/blocks")[0]["expiresAt"]) > first
    submit(world.intel, threat(address))
    assert end() is None
    world.intel.post("/api/retractions", {"value": address, "reason": "test"})
    assert end() == longer


def test_a_host_that_never_blocks_anything_does_not_switch_off_the_others(fleet):
    block_rule(fleet)
    beat(watching := enrol(fleet), neverBlock=["0.0.0.0/0", "::/0"])
    attack(watching, fresh_ip())
    (block,) = fleet.get("/api/blocks", status="active")
    assert fleet.get(f"/api/blocks/{block['id']}")["receipt"]["counts"]["spared"] == 1


def test_a_very_wide_allowlist_entry_is_refused_with_its_effect_until_it_is_confirmed(world, fleet):
    listed = [threat("3fff::1"), threat("3fff::2"), threat("a.example.org.uk", "domain")]
    submit(world.intel, *listed)
    submit(caller(world, "analyst", fresh("org")), threat("3fff::4", tlp="amber"))
    for value in ("3fff::2", "3fff::3"):
        fleet.post("/api/blocks", {"value": value, "reason": "test"})
    world.settle()
    for value, effect in [("org.uk", "1 entry"), ("3fff::/20", "3 entries")]:
        form = {"value": value, "reason": "a slip"}
        assert effect in fleet.refused(400, "POST", "/api/allowlist", form)["error"]
    assert fleet.get("/api/allowlist") == []
    fleet.post("/api/allowlist", form | {"confirm": True})
    assert fleet.get("/api/blocks", status="active") == []


@pytest.mark.parametrize("value", ["198.51.100.7", "198.51.100.0/24"])
def test_a_block_by_hand_of_what_a_host_never_blocks_gets_a_warning(fleet, value):
    beat(enrol(fleet), neverBlock=["198.51.100.7"])
    (warning,) = fleet.post("/api/blocks", {"value": value, "reason": "a slip"})["warnings"]
    assert "never block 198.51.100.7" in warning

"""Seeing why an address is blocked, and undoing all of it."""

from tests.support.api import soon
from tests.support.mirrors import UpdateMirror, held
from tests.support.samples import (
    ago,
    beat,
    block_rule,
    enrol,
    fresh,
    fresh_ip,
    mistype,
    report,
    submit,
    threat,
)


def attacked(world, fleet, address):
    """Two hosts whose events have blocked the address on fleet, on the first host, and in intel."""
    block_rule(fleet)
    agents = [enrol(fleet), enrol(fleet)]
    for agent in agents:
        report(agent, *[mistype(address)] * 10)
    own_block(world, agents[0], address)
    world.settle()
    assert world.intel.lookup(address)["listed"]
    return agents


def own_block(world, agent, address, **fields):
    times = {"createdAt": ago(world, seconds=1), "expiresAt": ago(world, hours=-1)}
    block = {"value": address, "reason": "3 or more", "policyVersion": "v1"} | times | fields
    agent.api.post(f"{agent.path}/blocks", {"blocks": [block]})
    return block


def confirm(agent):
    agent.api.post(f"{agent.path}/heartbeat", {"bundleVersion": beat(agent)["bundleVersion"]})


def test_a_hosts_own_block_is_shown_once_and_sent_to_no_other_host(world, fleet):
    agent, other, address = enrol(fleet), enrol(fleet), fresh_ip()
    block = own_block(world, agent, address)
    own_block(world, agent, address, **block)
    (shown,) = fleet.get("/api/blocks", scope="host", agentId=agent.id)
    assert (shown["value"], shown["hostname"], shown["status"]) == (
        address,
        agent.hostname,
        "active",
    )
    assert fleet.total("/api/blocks") == 1
    assert fleet.get(f"/api/blocks/{shown['id']}")["receipt"]["total"] == 1
    assert agent.api.get(f"{agent.path}/blocks") == [block | {"outcome": None}]
    assert address not in held(other)

    own_block(world, agent, address, **block, outcome="No rule is left.")
    own_block(world, agent, address, **block)
    (lifted,) = fleet.get("/api/blocks")
    assert lifted["endedAt"] >= shown["createdAt"]
    assert lifted | {"endedAt": None} == shown | {"status": "lifted", "outcome": "No rule is left."}
    own_block(world, other, address, expiresAt=ago(world, seconds=0))
    soon(lambda: fleet.total("/api/blocks", status="expired") == 1)


def test_why_names_all_that_blocks_an_address_and_the_events_behind_it(world, fleet):
    address = "2001:db8:61::1"
    first, second = attacked(world, fleet, address)
    submit(world.intel, threat("2001:db8:61::/64"))
    world.settle()
    why = fleet.get("/api/why", value=address.upper())
    assert (why["blocked"], why["listings"]) == (True, [address, "2001:db8:61::/64"])
    of_fleet, of_host = why["blocks"]
    assert of_fleet["reason"] == "3 or more brute_force events within 1h"
    assert of_fleet["policyVersion"] == fleet.get("/api/policy/active")["version"]
    assert (of_host["scope"], of_host["hostname"]) == ("host", first.hostname)
    assert {each["hostname"]: each["count"] for each in why["activity"]} == {
        first.hostname: 10,
        second.hostname: 10,
    }
    stranger = world.fleet.using(world.key("viewer", org_id=fresh("org"))).get(
        "/api/why", value=address
    )
    assert (stranger["blocks"], stranger["activity"]) == ([], [])


def test_why_says_which_agents_drop_an_address_that_only_intel_lists(world, fleet):
    agent, _ = enrol(fleet), enrol(fleet)
    submit(world.intel, threat(address := fresh_ip()))
    world.settle()
    confirm(agent)
    receipt = fleet.get("/api/why", value=address)["receipt"]
    assert (receipt["confirmed"], len(receipt["waiting"])) == (1, 1)


def test_why_names_all_that_spares_an_address(fleet):
    agent, address = enrol(fleet), "2001:db8:62::1"
    beat(agent, addresses=[address], neverBlock=["2001:db8:62::/48"])
    fleet.post("/api/allowlist", {"value": "2001:db8:62::/64", "reason": "The office"})
    why = fleet.get("/api/why", value=address)
    assert [(each["kind"], each["value"]) for each in why["exemptions"]] == [
        ("allowlist", "2001:db8:62::/64"),
        ("own", address),
        ("never_block", "2001:db8:62::/48"),
    ]


def test_lifting_one_block_ends_them_all_and_withdraws_the_agents_evidence(world, fleet):
    first, second = attacked(world, fleet, address := fresh_ip())
    mirror = UpdateMirror()
    mirror.sync(second.api)
    (block,) = fleet.get("/api/blocks", scope="host")

    lifted = fleet.delete(f"/api/blocks/{block['id']}")

    assert (lifted["warnings"], lifted["receipt"]["confirmed"]) == ([], 0)
    assert [each["status"] for each in fleet.get("/api/blocks")] == ["lifted"] * 2
    assert not world.intel.lookup(address)["listed"]
    assert address in mirror.sync(second.api)["unblocked"]
    assert address not in mirror.held
    assert fleet.get("/api/allowlist") == []
    for agent in (first, second):
        confirm(agent)
    done = fleet.get("/api/why", value=address)["unblocking"]
    assert (done["evidenceWithdrawn"], done["receipt"]["confirmed"]) == (2, 2)
    own_block(world, second, address)
    receipt = fleet.get(f"/api/blocks/{block['id']}")["receipt"]
    assert [each["agentId"] for each in receipt["notEnforcing"]] == [second.id]


def test_after_an_unblocking_only_new_events_count(world, fleet):
    first, second = attacked(world, fleet, address := fresh_ip())
    fleet.post("/api/unblock", {"value": address})
    for agent in (first, second):
        late = {"timestamp": ago(world, minutes=1)}
        report(agent, *[mistype(address, **late)] * 10, mistype(address, severity="high", **late))
    report(first, mistype(address), mistype(address))
    world.settle()
    assert not fleet.get("/api/why", value=address)["blocked"]
    assert world.intel.lookup(address)["status"] == "expired"
    report(second, mistype(address))
    assert address in held(first)


def test_an_address_that_others_list_is_said_to_stay_blocked(world, fleet):
    agent, _ = attacked(world, fleet, address := "2001:db8:63::1")
    analyst = world.intel.using(fleet.token)
    submit(analyst, threat(address, source="our-analyst"), threat("2001:db8:63::/64"))
    other = enrol(world.fleet, org_id=fresh("org"))
    report(other, mistype(address, severity="high"))

    after = fleet.post("/api/unblock", {"value": address})

    assert (after["blocked"], after["unblocking"]["evidenceWithdrawn"]) == (True, 2)
    (warning,) = after["warnings"]
    assert "guard-agent, our-analyst and as a part of 2001:db8:63::/64" in warning
    assert "allowlisted" in warning
    confirm(agent)
    receipt = fleet.get("/api/why", value=address)["unblocking"]["receipt"]
    assert (receipt["confirmed"], receipt["notEnforcing"][0]["agentId"]) == (0, agent.id)


def test_an_unblocking_while_intel_is_away_is_waiting_until_intel_has_done_its_part(make_world):
    world = make_world()
    agent, _ = attacked(world, world.fleet, address := fresh_ip())
    world.stop("intel")
    after = world.fleet.post("/api/unblock", {"value": address})
    assert (after["listed"], after["unblocking"]["evidenceWithdrawn"]) == (True, None)
    confirm(agent)
    assert world.fleet.get("/api/why", value=address)["unblocking"]["receipt"]["confirmed"] == 0

    report(agent, mistype(address, severity="high"))
    world.start("intel")
    soon(lambda: address not in held(agent))
    assert world.intel.lookup(address, explain=True)["explanation"]["reporters"] == 1

"""Blocks of ranges: what is cut out of them, and how an address inside one fares."""

import random
from ipaddress import ip_address, ip_network

import pytest

from tests.fleet.test_unblocking import confirm, own_block
from tests.support.api import soon, soon_passes
from tests.support.mirrors import UpdateMirror, held
from tests.support.samples import ago, beat, enrol, mistype, report, sign_in, submit, threat
from vedette_fleet.enforcement.blocklist import lifecycle


def block(fleet, value, **fields):
    return fleet.post("/api/blocks", {"value": value, "reason": "A hoster"} | fields)


def drops(values, address):
    return any(ip_address(address) in ip_network(each) for each in values)


def status(fleet, made):
    return fleet.get(f"/api/blocks/{made['id']}")["status"]


def test_a_very_wide_range_needs_confirming_and_loses_what_is_protected(fleet):
    for value, said in [("0.0.0.0/0", "wider than /8"), ("8.0.0.0/8", '"confirm": true')]:
        form = {"value": value, "reason": "A slip"}
        assert said in fleet.refused(400, "POST", "/api/blocks", form)["error"]
    assert "8.8.8.8" in block(fleet, "8.0.0.0/8", confirm=True)["warnings"][0]
    block(fleet, "172.0.0.0/8", confirm=True)
    assert block(fleet, "10.1.0.0/16")["warnings"] == []
    assert block(fleet, "169.254.0.0/24")["status"] == "withheld"
    served = held(enrol(fleet))
    asked = ["8.8.8.8", "8.8.8.9", "172.16.0.1", "172.15.0.1", "10.1.0.1"]
    assert [each for each in asked if drops(served, each)] == ["8.8.8.9", "172.15.0.1", "10.1.0.1"]


def test_a_range_with_nothing_to_cut_comes_and_goes_by_delta(fleet):
    agent, mirror, value = enrol(fleet), UpdateMirror(), "2001:db8:a1::/64"
    mirror.sync(agent.api)
    made = block(fleet, "2001:DB8:A1::5/64")
    update = mirror.sync(agent.api)
    assert (update["full"], update["ends"]) == (False, {value: made["expiresAt"]})
    assert [each["id"] for each in fleet.get("/api/blocks", value="2001:db8:a1::9")] == [made["id"]]
    fleet.delete(f"/api/blocks/{made['id']}")
    update = mirror.sync(agent.api)
    assert (update["full"], update["removedIocs"]["ipBlocklist"]) == (False, [value])


def test_a_known_address_is_cut_out_and_a_stranger_in_the_range_is_suspicious(world, fleet):
    agent, known, stranger = enrol(fleet), "2001:db8:a2::1", "2001:db8:a2::2"
    report(agent, sign_in(known))
    made = block(fleet, "2001:db8:a2::/64")
    assert made["warnings"] == [f"Cut out, because somebody signed in from it: {known}."]
    report(agent, sign_in(known), sign_in(stranger))
    (event,) = fleet.get("/api/threats", type="suspicious_sign_in")
    assert stranger in event["details"].values()
    world.settle()
    for address, blocked in [(known, False), (stranger, True)]:
        assert fleet.get("/api/why", value=address)["blocked"] is blocked
        assert drops(held(agent), address) is blocked
    beat(agent, vouches=False)
    soon(lambda: "2001:db8:a2::/64" in held(agent))


def test_unblocking_an_address_ends_a_rules_range_and_names_a_persons(world, fleet):
    agent, address = enrol(fleet), "2001:db8:a3::1"
    own_block(world, agent, "2001:db8:a3::/64")
    wide, single = block(fleet, "2001:db8:a3::/48"), block(fleet, address)
    standing = fleet.post("/api/unblock", {"value": address})
    assert {each["value"]: each["status"] for each in standing["blocks"]} == {
        "2001:db8:a3::/48": "active",
        "2001:db8:a3::/64": "lifted",
        address: "lifted",
    }
    assert standing["blocked"]
    assert f"as a part of {wide['value']}" in standing["warnings"][0]
    confirm(agent)
    (stuck,) = fleet.get(f"/api/blocks/{single['id']}")["receipt"]["notEnforcing"]
    assert wide["value"] in stuck["reason"]


def test_lifting_a_wide_range_leaves_the_attackers_in_it_but_a_64_is_one_attacker(world, fleet):
    agent, address, subnet = enrol(fleet), "2001:db8:a4::1", "2001:db8:a4::/64"
    report(agent, *[mistype(address)] * 10)
    report(enrol(fleet), *[mistype(address)] * 10)
    single, wide = block(fleet, address), block(fleet, "2001:db8:a4::/48")
    world.settle()
    inner, listed = fleet.delete(f"/api/blocks/{wide['id']}")["warnings"]
    assert (address in inner, address in listed, status(fleet, single)) == (True, True, "active")

    soon(lambda: fleet.get("/api/why", value=subnet)["activity"])
    standing = fleet.post("/api/unblock", {"value": subnet})
    assert (standing["blocked"], standing["unblocking"]["evidenceWithdrawn"]) == (False, 2)
    assert not drops(held(agent), address)


@pytest.mark.parametrize("cause", ["own", "late sign-in", "unblocking"])
def test_a_rules_64_ends_for_one_address_in_it(world, fleet, org, cause):
    agent, address = enrol(fleet), "2001:db8:a6::1"

    async def by_rule(tx):
        made = lifecycle.draft(org, "2001:db8:a6::/64", "A rule", "policy", tx.now, None)
        made.agent_id = agent.id
        await lifecycle.record(tx, org, [made])
        return {"id": made.id}

    made = world.transact("fleet", by_rule)
    assert drops(held(agent), address)
    if cause == "own":
        beat(agent, addresses=[address])
    elif cause == "late sign-in":
        report(agent, sign_in(address, timestamp=ago(world, minutes=1)))
    else:
        assert not fleet.post("/api/unblock", {"value": address})["blocked"]
    soon(lambda: status(fleet, made) == "lifted")
    assert not drops(held(agent), "2001:db8:a6::2")


def test_an_entry_on_intels_allowlist_is_cut_out_while_it_lasts(world, fleet, org):
    intel, agent = world.intel.using(world.key("admin", org_id=org)), enrol(fleet)
    mirror, address, subnet = UpdateMirror(), "2001:db8:a5::1", "2001:db8:a5::/64"
    block(fleet, subnet)
    mirror.sync(agent.api)
    entry = intel.post("/api/allowlist", {"value": address, "reason": "A partner"})
    world.settle()
    mirror.sync(agent.api)
    assert (drops(mirror.held, address), drops(mirror.held, "2001:db8:a5::2")) == (False, True)
    intel.delete(f"/api/allowlist/{entry['id']}")
    world.settle()
    mirror.sync(agent.api)
    assert [each for each in mirror.held if each.startswith("2001:db8:a5:")] == [subnet]


@pytest.mark.parametrize("seed", [1, 2])
def test_an_agent_that_follows_deltas_drops_exactly_what_it_should(world, fleet, seed):
    """The ranges are so small that their pieces often equal other blocks and listings."""
    rng, space = random.Random(seed), ip_network(f"2001:db8:b{seed}::/125")
    everyone = [str(each) for each in space]
    values = everyone + [str(each) for n in (0, 1, 2) for each in space.subnets(n)] * 2
    agent, eager, lazy = enrol(fleet), UpdateMirror(), UpdateMirror()
    blocked, listed, allowed, own = {}, set(), {}, set()

    def toggle_block(value):
        if value in blocked:
            for each in fleet.post("/api/unblock", {"value": value})["blocks"]:
                if each["status"] != "active" and blocked.get(each["value"]) == each["id"]:
                    del blocked[each["value"]]
        elif (made := block(fleet, value, duration=f"{rng.randint(1, 9)}h"))["status"] == "active":
            blocked[value], ends[value] = made["id"], made["expiresAt"]

    def toggle_listing(value):
        if value in listed:
            world.intel.post("/api/retractions", {"value": value, "reason": "A mistake"})
        else:
            submit(world.intel, threat(value))
        listed.symmetric_difference_update([value])
        world.settle()

    def toggle_allowance(_):
        if allowed:
            fleet.delete(f"/api/allowlist/{allowed.popitem()[1]}")
        else:
            value = rng.choice(everyone)
            allowed[value] = fleet.post("/api/allowlist", {"value": value, "reason": "Ours"})["id"]
            blocked.pop(value, None)

    def toggle_own(_):
        own.pop() if own else own.add(rng.choice(everyone))
        beat(agent, addresses=list(own))

    def due(address):
        """When the address is let through again: "" if it is now, "never" if intel lists it."""
        if address in allowed:
            return ""
        if address in own:
            return ends[address] if address in blocked else ""
        if drops(listed, address):
            return "never"
        return max((ends[each] for each in blocked if drops([each], address)), default="")

    def check(mirror):
        mirror.sync(agent.api)
        for address in everyone:
            until = [mirror.ends.get(e, "never") for e in mirror.held if drops([e], address)]
            assert max(until, default="") == due(address), address

    ends = {}
    changes = [toggle_block] * 6 + [toggle_listing] * 2 + [toggle_allowance, toggle_own]
    for step in range(40):
        change = rng.choice(changes)
        present = sorted(listed if change is toggle_listing else blocked)
        change(rng.choice(present if present and rng.random() < 0.5 else values))
        soon_passes(lambda: check(eager))
        if step % 4 == 0:
            soon_passes(lambda: check(lazy))
    assert eager.deltas > 0

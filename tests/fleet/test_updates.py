import ipaddress
from functools import partial

import psycopg
import pytest

from tests.support.api import soon
from tests.support.mirrors import UpdateMirror, blocklists
from tests.support.samples import brute_force, enrol, fresh_ip, report, submit, threat, together

UPDATE = "/api/feeds/agent-update"
RULE = {"name": "One", "content": "rule one { condition: true }"}


def test_two_agents_that_share_a_token_each_get_every_change(make_world):
    world = make_world()
    intel, mirrors = world.intel, [UpdateMirror(), UpdateMirror()]
    steps = [
        (partial(submit, intel, threat("203.0.113.1"), threat("a.example", "domain")), True),
        (partial(submit, intel, threat("198.51.100.0/24"), threat("a" * 32, "hash")), False),
        (partial(intel.put, "/api/rules/yara/one", RULE), False),
        (partial(intel.post, "/api/allowlist", {"value": "203.0.113.1", "reason": "ours"}), False),
        (partial(intel.post, "/api/allowlist", {"value": "198.51.100.7", "reason": "ours"}), True),
        (partial(intel.delete, "/api/rules/yara/one"), False),
    ]
    for step, full in steps:
        step()
        world.settle()
        for mirror in mirrors:
            assert mirror.sync(world.fleet)["full"] is full
            assert mirror.held == blocklists(intel)
            assert len(mirror.rules) == intel.total("/api/rules")


def test_a_change_is_announced_at_most_every_30_seconds_and_in_heartbeats(make_world):
    world = make_world()
    agent = enrol(world.fleet)
    with agent.api.stream(types="bundle_updated") as stream:
        submit(world.intel, threat())
        first = stream.next("bundle_updated").data["version"]
        for _ in range(3):
            submit(world.intel, threat())
            world.settle()
        latest = agent.api.post(f"{agent.path}/heartbeat")["bundleVersion"]
        world.clock.advance(seconds=30)
        assert stream.next("bundle_updated").data["version"] == latest != first
        assert agent.api.get(UPDATE)["version"] == latest

        world.set_clock_back(days=30)
        submit(world.intel, threat())
        announced = "SELECT announced_at FROM bundle"
        soon(lambda: world.sql("fleet", announced)[0][0] <= world.clock.now())
        world.clock.advance(seconds=30)
        assert stream.next("bundle_updated").data["version"] != latest


def test_agents_carry_on_with_intel_and_account_both_stopped(make_world):
    world = make_world()
    enroller = world.key("enroller")
    submit(world.intel, threat("203.0.113.1"))
    world.fleet.post("/api/policy", {"name": "Base", "rules": []})
    world.settle()
    soon(lambda: world.sql("fleet", "SELECT synced_at IS NOT NULL FROM bundle") == [(True,)])
    assert world.fleet.get(UPDATE)["staleSince"] is None
    world.stop()
    agent = enrol(world.start("fleet").using(enroller))
    assert agent.api.post(f"{agent.path}/heartbeat")["pendingPolicies"] == 1
    assert report(agent, brute_force(fresh_ip()))["received"] == 1
    assert agent.api.get(f"/api/policy/agent/{agent.id}")["policyVersion"] == "v1"
    update = agent.api.get(UPDATE)
    assert update["iocs"]["ipBlocklist"] == ["203.0.113.1"]
    assert "2020" < update["staleSince"] < str(world.clock.now())


@pytest.mark.parametrize("pruned", [False, True], ids=["from the log", "from a snapshot"])
@pytest.mark.parametrize("size", [2500, pytest.param(120_000, marks=pytest.mark.slow)])
def test_a_fleet_that_is_first_started_later_catches_up_by_itself(make_world, size, pruned):
    world = make_world("account", "intel")
    intel, base = world.intel, ipaddress.ip_address("2001:db8:5::")
    intel.post("/api/import", "\n".join(str(base + n) for n in range(size)))
    intel.put("/api/rules/yara/one", RULE)
    submit(intel, threat("member.example", "domain", metadata={"campaign": "Named"}))
    if pruned:
        intel.get(UPDATE)
        world.sql("intel", "DELETE FROM log")
    fleet, mirror = world.start("fleet"), UpdateMirror()
    world.settle(seconds=120)
    mirror.sync(fleet)
    assert (len(mirror.held), mirror.held) == (size + 1, blocklists(intel))
    assert mirror.rules == {("yara", "one"): RULE["content"]}
    with fleet.stream() as stream:
        report(enrol(fleet), brute_force(None, details={"domain": "member.example"}))
        stream.next("campaign_match", campaignName="Named")


def test_full_downloads_take_turns(make_world):
    world = make_world("fleet", max_full_downloads=1)
    fleet, statuses = world.fleet, []
    with psycopg.connect(world.databases["fleet"]) as blocker:
        blocker.execute("LOCK fleet.entries")

        def release():
            try:
                soon(lambda: statuses == [429])
            finally:
                blocker.commit()

        together(release, *[lambda: statuses.append(fleet.status("GET", UPDATE))] * 2)
    assert statuses == [429, 200]
    assert soon(lambda: fleet.get(UPDATE))["full"] is True

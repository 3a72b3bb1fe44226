"""What agents say of their hosts: receipts, health, copies and removal."""

import pytest

from tests.support.api import soon
from tests.support.mirrors import UpdateMirror
from tests.support.samples import ago, beat, brute_force, enrol, fresh_ip, report


def confirm(agent, **host):
    body = {"bundleVersion": agent.api.post(f"{agent.path}/heartbeat")["bundleVersion"]}
    agent.api.post(f"{agent.path}/heartbeat", body | ({"host": host} if host else {}))


def states(receipt):
    return {agent["hostname"]: state for state in receipt["counts"] for agent in receipt[state]}


def test_a_receipt_sorts_the_agents_and_confirms_only_those_that_drop_the_address(make_world):
    world = make_world("fleet")
    fleet, address = world.fleet, "203.0.113.5"
    hosts = {
        "drops": {"enforcing": True},
        "file": {"enforcing": False, "enforcementError": "It only writes a file."},
        "spares": {"enforcing": True, "neverBlock": ["203.0.113.0/24"]},
        "released": {},
    }
    agents = {name: enrol(fleet, hostname=name, version="0.1.0") for name in [*hosts, "slow"]}
    path = f"/api/blocks/{fleet.post('/api/blocks', {'value': address, 'reason': 'test'})['id']}"
    for name, host in hosts.items():
        confirm(agents[name], **host)

    receipt = fleet.get(path)["receipt"]
    assert states(receipt) == {
        "drops": "enforced",
        "file": "notEnforcing",
        "released": "notEnforcing",
        "spares": "spared",
        "slow": "waiting",
    }
    assert (receipt["total"], receipt["confirmed"]) == (5, 1)
    assert receipt["counts"] == {"enforced": 1, "notEnforcing": 2, "spared": 1, "waiting": 1}
    assert receipt["notEnforcing"][0]["reason"] == "It only writes a file."
    assert all(agent["reason"] for state in receipt["counts"] for agent in receipt[state])

    beat(agents["drops"], enforcing=False)
    assert fleet.get(path)["receipt"]["confirmed"] == 0
    beat(agents["drops"], enforcing=True)
    assert fleet.get(path)["receipt"]["confirmed"] == 1
    world.sql("fleet", "UPDATE agents SET status = 'stale'")
    assert states(fleet.get(path)["receipt"])["drops"] == "waiting"


def test_fleet_shows_what_an_agent_last_said_of_its_host(fleet):
    agent = enrol(fleet)
    assert fleet.get("/api/agents")[0]["watching"] is None
    said = {"watching": False, "watchError": "No log", "enforcing": True, "problems": ["Disk full"]}
    beat(agent, hostname="renamed", **said)
    agent.api.post(f"{agent.path}/heartbeat")
    assert said.items() <= fleet.get(agent.path).items()
    (listed,) = fleet.get("/api/agents")
    assert (listed["hostname"], listed["watching"], listed["enforcing"]) == ("renamed", False, True)
    beat(agent, watching=True)
    assert (fleet.get(agent.path)["watchError"], fleet.get(agent.path)["problems"]) == (None, [])


@pytest.mark.parametrize("host", [{"addresses": ["10.0.0.0/8"]}, {"neverBlock": ["office"]}])
def test_what_is_no_address_is_refused_by_name(fleet, host):
    agent = enrol(fleet)
    refusal = agent.api.refused(400, "POST", f"{agent.path}/heartbeat", {"host": host})
    assert refusal["error"].startswith(f"host.{next(iter(host))}[0]: ")


def test_updates_tell_each_host_what_the_others_have_and_spare(fleet):
    one, other, listener, mirror = enrol(fleet), enrol(fleet), enrol(fleet), UpdateMirror()
    shared, own = "198.51.100.0/24", fresh_ip()

    def spared():
        mirror.sync(listener.api)
        return mirror.spared["hosts"]

    assert "8.8.8.8" in mirror.sync(listener.api)["spared"]["protected"]
    beat(one, addresses=[own, "127.0.0.1"], neverBlock=[shared])
    beat(other, neverBlock=[shared])
    soon(lambda: spared() == {own, shared})
    fleet.delete(one.path)
    soon(lambda: spared() == {shared})


def holds(agent, run, instance):
    answer = agent.api.send(
        "POST", f"{agent.path}/heartbeat", {"host": {"run": run, "instance": instance}}
    )
    assert answer.is_success or answer.json()["code"] == "identity_in_use"
    return answer.is_success


@pytest.mark.parametrize(
    "beats",
    [
        pytest.param(
            [(1, "a", True), (2, "b", True), (5, "c", True), (5, "c", True)], id="restarts"
        ),
        pytest.param(
            [(1, "a", True), (2, "b", True), (1, "a", True), (2, "b", False), (1, "a", True)],
            id="a copy of a running host",
        ),
        pytest.param(
            [(1, "a", True), (2, "b", True), (2, "c", False), (2, "b", True)],
            id="two copies of a stopped host",
        ),
    ],
)
def test_of_two_machines_with_one_identity_one_keeps_it(fleet, beats):
    agent = enrol(fleet)
    assert [holds(agent, run, name) for run, name, _ in beats] == [kept for *_, kept in beats]


def test_two_copies_of_a_running_process_are_told_apart_by_their_heartbeats(fleet):
    agent = enrol(fleet)

    def status(number, nonce):
        host = {"run": 1, "instance": "a", "beat": number, "nonce": nonce}
        return agent.api.status("POST", f"{agent.path}/heartbeat", {"host": host})

    beats = [(1, "x"), (2, "y"), (2, "y"), (2, "z"), (3, "w"), (2, "z")]
    assert [status(*each) for each in beats] == [200, 200, 200, 409, 200, 409]


def test_a_copy_becomes_an_agent_of_its_own_but_no_second_witness(world, fleet):
    agent, attacker = enrol(fleet, tags=["web"]), fresh_ip()
    overrides = fleet.put(
        f"/api/policy/agent/{agent.id}/overrides", {"rules": [{"type": "custom"}]}
    )
    form = {"hostname": "copy", "os": "linux", "version": "1", "tags": ["chosen"]}
    copy = agent.api.post(f"{agent.path}/split", form)
    api = fleet.using(copy["agentKey"])
    assert (copy["id"] != agent.id, copy["tags"], fleet.total("/api/agents")) == (True, ["web"], 2)
    assert api.get(f"/api/policy/agent/{copy['id']}")["overrides"] == overrides["overrides"]

    report(agent, brute_force(attacker))
    api.post(f"/api/agents/{copy['id']}/events", {"events": [brute_force(attacker)]})
    world.settle()
    found = world.intel.lookup(attacker)
    assert (found["sightings"], found["listed"]) == (2, False)
    assert (copy["origin"], "remain: copy." in fleet.delete(agent.path)["message"]) == (
        agent.id,
        True,
    )


def test_only_an_agent_that_a_person_removed_is_told_to_stay_away(make_world):
    world = make_world("fleet")
    fleet = world.fleet
    removed, silent = enrol(fleet), enrol(fleet)
    approval = removed.api.post(f"{removed.path}/approvals", {"action": "isolate_host"})
    block = {"value": fresh_ip(), "reason": "A rule", "createdAt": ago(world, seconds=0)}
    removed.api.post(f"{removed.path}/blocks", {"blocks": [block]})

    fleet.delete(removed.path)

    assert removed.api.refused(401, "POST", f"{removed.path}/heartbeat")["code"] == "agent_removed"
    assert fleet.get(f"/api/approvals/{approval['id']}")["status"] == "expired"
    fleet.refused(409, "POST", f"/api/approvals/{approval['id']}", {"approve": True})
    assert fleet.get("/api/blocks")[0]["status"] == "lifted"
    world.sql("fleet", "UPDATE agents SET status = 'offline'")
    world.clock.advance(days=31)
    soon(lambda: fleet.total("/api/agents") == 0)
    assert silent.api.refused(401, "POST", f"{silent.path}/heartbeat")["code"] == "unauthorized"


def test_agents_are_found_by_any_part_of_a_hostname(fleet):
    for name in ("Web-1.example", "old-web-2", "db_1"):
        enrol(fleet, hostname=name)

    def found(part):
        return {each["hostname"] for each in fleet.get("/api/agents", q=part)}

    assert found("WEB-") == {"Web-1.example", "old-web-2"}
    assert (found("b_1"), found("%")) == ({"db_1"}, set())

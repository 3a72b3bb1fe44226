from functools import partial

from tests.support.samples import enrol, sign_up, together

HOST = {"hostname": "web-1", "os": "linux", "version": "1.0.0"}
REGISTER = "/api/agents/register"


def test_two_machines_with_one_name_are_two_agents(fleet):
    first, second = fleet.post(REGISTER, HOST), fleet.post(REGISTER, HOST | {"ip": "203.0.113.9"})
    assert (first["ip"], second["ip"]) == ("127.0.0.1", "203.0.113.9")
    assert {agent["id"] for agent in fleet.get("/api/agents")} == {first["id"], second["id"]}


def test_a_retry_gives_the_same_agent_and_its_key_until_the_first_heartbeat(world, fleet):
    installer = fleet.with_headers(Idempotency_Key="install-1")
    first, second = installer.post(REGISTER, HOST), installer.post(REGISTER, HOST)
    assert first == second
    assert fleet.total("/api/agents") == 1
    assert first["agentKey"] not in str(world.sql("fleet", "TABLE idempotency"))
    fleet.using(first["agentKey"]).post(f"/api/agents/{first['id']}/heartbeat")
    assert installer.post(REGISTER, HOST) == first | {"agentKey": None}
    fleet.delete(f"/api/agents/{first['id']}")
    installer.refused(409, "POST", REGISTER, HOST)


def test_the_machine_limit_is_exact_under_concurrency(world):
    fleet = world.fleet.using(sign_up(world).token)
    statuses = together(*[partial(fleet.status, "POST", REGISTER, HOST)] * 16)
    assert sorted(statuses) == [200] * 10 + [403] * 6


def test_an_agents_key_works_for_that_agent_alone(world, fleet):
    agent, sibling, stranger = enrol(fleet), enrol(fleet), enrol(world.fleet)
    for suffix, body in [("heartbeat", {}), ("events", {"events": []})]:
        agent.api.post(f"{agent.path}/{suffix}", body)
        agent.api.refused(403, "POST", f"{sibling.path}/{suffix}", body)
        agent.api.refused(404, "POST", f"{stranger.path}/{suffix}", body)
        fleet.refused(404, "POST", f"{stranger.path}/{suffix}", body)
    agent.api.refused(403, "GET", "/api/agents")
    agent.api.refused(403, "POST", REGISTER, HOST)

import asyncio
from functools import partial

from tests.support.api import soon
from tests.support.samples import enrol, sign_up, together
from vedette_fleet.telemetry.agents import enrolment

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


def in_one_batch(monkeypatch, requests):
    """The answers to registrations, none of which is stored until all have arrived."""
    held, batchers = [], enrolment.Batcher.__call__

    async def gathered(batcher, applicant):
        held.append(applicant)
        if len(held) == len(requests):
            all_came.set()
        await all_came.wait()
        return await batchers(batcher, applicant)

    def call(batcher, item):
        return (gathered if isinstance(item, enrolment._Applicant) else batchers)(batcher, item)

    all_came = asyncio.Event()
    with monkeypatch.context() as patch:
        patch.setattr(enrolment.Batcher, "__call__", call)
        return together(*requests)


def test_registrations_that_arrive_together_share_a_commit(world, fleet, org, monkeypatch):
    retries = [fleet.with_headers(Idempotency_Key=f"install-{number}") for number in range(6)]
    requests = [partial(each.post, REGISTER, HOST) for each in retries]
    made = in_one_batch(monkeypatch, requests)
    commits = "SELECT count(DISTINCT xmin::text), count(*) FROM agents WHERE org_id = %s"
    assert world.sql("fleet", commits, org) == [(1, 6)]
    assert [request() for request in requests] == made
    assert sum(each["resource"] == "agents" for each in fleet.get("/api/audit-log")) == 6
    for agent in made:
        fleet.using(agent["agentKey"]).post(f"/api/agents/{agent['id']}/heartbeat")
    known = "SELECT count(*) FROM agents WHERE org_id = %s"
    soon(lambda: world.sql("intel", known, org) == [(6,)])


def test_a_bad_registration_fails_none_that_arrive_with_it(fleet, monkeypatch):
    used, twice = (fleet.with_headers(Idempotency_Key=key) for key in ("used", "twice"))
    used.post(REGISTER, HOST | {"hostname": "another"})
    senders = [fleet, used, twice, twice, fleet.with_headers(Idempotency_Key="k" * 256), fleet]
    requests = [partial(each.status, "POST", REGISTER, HOST) for each in senders]
    assert list(in_one_batch(monkeypatch, requests)) == [200, 409, 200, 200, 400, 200]
    assert fleet.total("/api/agents") == 4


def test_an_agents_key_works_for_that_agent_alone(world, fleet):
    agent, sibling, stranger = enrol(fleet), enrol(fleet), enrol(world.fleet)
    for suffix, body in [("heartbeat", {}), ("events", {"events": []})]:
        agent.api.post(f"{agent.path}/{suffix}", body)
        agent.api.refused(403, "POST", f"{sibling.path}/{suffix}", body)
        agent.api.refused(404, "POST", f"{stranger.path}/{suffix}", body)
        fleet.refused(404, "POST", f"{stranger.path}/{suffix}", body)
    agent.api.refused(403, "GET", "/api/agents")
    agent.api.refused(403, "POST", REGISTER, HOST)

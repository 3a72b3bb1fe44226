from functools import partial

from tests.support.samples import enrol, together
from vedette_fleet.enforcement.approvals import lifecycle as approval_lifecycle

KILL = {"action": "kill_process", "trigger": "malware_detected", "details": {"pid": 4242}}


def ask(agent):
    return agent.api.post(f"{agent.path}/approvals", KILL)["id"]


def verdicts(agent):
    pulse = agent.api.post(f"{agent.path}/heartbeat")
    return {each["id"]: each["status"] for each in pulse["approvals"]}


def test_an_agent_asks_and_an_analyst_answers(world, fleet, org):
    agent, sibling = enrol(fleet), enrol(fleet)
    analyst = fleet.using(world.key("analyst", org_id=org))
    retrying = agent.api.with_headers(Idempotency_Key="once")
    with agent.api.stream() as stream:
        first, again = (retrying.send("POST", f"{agent.path}/approvals", KILL) for _ in range(2))
        assert (first.status_code, first.json()) == (201, again.json())
        id = stream.next("approval_requested", action="kill_process").data["approvalId"]
        path = f"/api/approvals/{id}"
        assert analyst.get("/api/approvals", status="pending") == [first.json()["data"]]
        assert verdicts(agent) == {}
        analyst.refused(400, "POST", path, {"reason": "says neither"})
        decided = analyst.post(path, {"approve": False, "reason": "It is the backup."})
        stream.next("approval_decided", approvalId=id, status="denied")
    assert (decided["decidedBy"], decided["reason"]) == ("test", "It is the backup.")
    assert agent.api.get(path) == decided
    sibling.api.refused(403, "GET", path)
    assert (verdicts(agent), verdicts(sibling)) == ({id: "denied"}, {})
    audited = [each for each in fleet.get("/api/audit-log") if id in each["details"]]
    assert sorted(each["action"] for each in audited) == ["create", "update"]


def test_an_agent_may_ask_only_so_often(fleet, monkeypatch):
    monkeypatch.setattr(approval_lifecycle, "MAX_PER_HOUR", 2)
    agent = enrol(fleet)
    attempt = partial(agent.api.status, "POST", f"{agent.path}/approvals", KILL)
    assert sorted(together(*[attempt] * 4)) == [201, 201, 429, 429]
    ask(enrol(fleet))


def test_each_ends_once_with_two_workers_and_across_a_restart(make_world):
    world = make_world("fleet")
    workers = [world.fleet, world.start("fleet")]
    agent = enrol(world.fleet)
    answered, ignored = ask(agent), ask(agent)
    decide = ("POST", f"/api/approvals/{answered}", {"approve": True})
    statuses = together(*(partial(worker.status, *decide) for worker in workers * 3))
    assert sorted(statuses) == [200] + [409] * 5

    world.stop()
    workers = [world.start("fleet"), world.start("fleet")]
    agent.api = world.fleet.using(agent.agentKey)
    world.fleet.refused(409, *decide)
    assert verdicts(agent) == {answered: "approved"}
    with world.fleet.stream(last_id=0) as stream:
        world.clock.advance(hours=1)
        workers[1].refused(409, "POST", f"/api/approvals/{ignored}", {"approve": True})
        frames = stream.until("approval_decided", approvalId=ignored)
        assert world.transact("fleet", approval_lifecycle.expire) is False
        frames += stream.until("approval_requested", approvalId=ask(agent))
    endings = [each.data for each in frames if each.name == "approval_decided"]
    assert [(each["approvalId"], each["status"]) for each in endings] == [
        (answered, "approved"),
        (ignored, "expired"),
    ]
    assert verdicts(agent) == {ignored: "expired"}

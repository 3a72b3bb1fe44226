from datetime import timedelta

from tests.support.samples import act, ago, beat, enrol
from vedette_fleet.enforcement.actions import reports
from vedette_runtime.db.retention import prune


def only(fleet, agent):
    (action,) = fleet.get("/api/actions", agentId=agent.id)
    return action


def orders(agent):
    return agent.api.post(f"{agent.path}/heartbeat")["orders"]


def test_the_highest_revision_counts_and_each_change_is_announced_once(fleet):
    agent = enrol(fleet)
    with fleet.stream(types="action_reported") as stream:
        for revision, status in [(0, "active"), (0, "failed"), (2, "undone"), (1, "expired")]:
            act(agent, revision=revision, status=status, reason="\0" + "x" * 2000)
        first = only(fleet, agent)
        act(agent, "two", action="kill_process", status="refused")
        frames = stream.until("action_reported", status="refused")
    assert [each.data["status"] for each in frames] == ["active", "undone", "refused"]
    assert (first["status"], first["localId"], len(first["reason"])) == ("undone", "one", 1000)
    assert fleet.get(f"/api/actions/{first['id']}") == first
    assert fleet.get("/api/actions", status="undone") == [first]
    assert fleet.get("/api/actions", action="isolate_host") == [first]
    assert fleet.total("/api/actions") == 2


def test_an_order_repeats_until_its_agent_names_it(world, fleet, org):
    agent, sibling = enrol(fleet), enrol(fleet)
    analyst = fleet.using(world.key("analyst", org_id=org))
    act(agent)
    path = f"/api/actions/{only(fleet, agent)['id']}"
    with agent.api.stream() as stream:
        renewed = analyst.post(f"{path}/renew", {"duration": "2h"})
        stream.next("action_ordered", kind="renew", until=renewed["orderUntil"])
    assert ago(world, minutes=-119) < renewed["orderUntil"] <= ago(world, hours=-2)
    renewal = {"id": renewed["orderId"], "actionId": "one", "kind": "renew"}
    act(agent, revision=1)
    act(sibling, orderId=renewal["id"])
    assert orders(agent) == orders(agent) == [renewal | {"until": renewed["orderUntil"]}]
    assert orders(sibling) == []

    undoing = analyst.post(f"{path}/undo")
    assert analyst.post(f"{path}/undo") == undoing
    analyst.refused(409, "POST", f"{path}/renew", {"duration": "1h"})
    act(agent, revision=2, orderId=renewal["id"])
    assert [each["kind"] for each in orders(agent)] == ["undo"]
    act(agent, revision=3, orderId=undoing["orderId"], reason="nft failed")
    assert (orders(agent), fleet.get(path)["orderKind"]) == ([], None)
    audited = [each for each in fleet.get("/api/audit-log") if each["resource"] == "actions"]
    assert sorted(each["details"].split()[1] for each in audited) == ["renew", "undo"]


def test_only_what_is_in_force_takes_an_order(fleet):
    agent = enrol(fleet)
    act(agent, action="quarantine_file")
    path = f"/api/actions/{only(fleet, agent)['id']}"
    for duration, status in [("1h", 409), ("permanent", 400), ("8d", 400)]:
        fleet.refused(status, "POST", f"{path}/renew", {"duration": duration})
    fleet.post(f"{path}/undo")
    act(agent, action="quarantine_file", revision=1, status="undone")  # on the host, meanwhile
    assert orders(agent) == []
    fleet.refused(409, "POST", f"{path}/undo")


def test_an_approval_shows_its_own_agents_result_and_not_a_clones(fleet):
    agent = enrol(fleet)
    id = agent.api.post(f"{agent.path}/approvals", {"action": "isolate_host"})["id"]
    act(agent, approvalId=id, status="refused", reason="Over the cap.")
    host = {"hostname": "copy", "os": "linux", "version": "1"}
    clone = agent.api.post(f"{agent.path}/split", host)
    copied = {"id": "one", "action": "isolate_host", "status": "active", "at": "2026-01-01"}
    body = {"actions": [copied | {"revision": 1, "approvalId": id}]}
    fleet.using(clone["agentKey"]).post(f"/api/agents/{clone['id']}/actions", body)
    approval = fleet.get(f"/api/approvals/{id}")
    assert [approval[f"action{each}"] for each in ("Id", "Status", "Reason")] == [
        only(fleet, agent)["id"],
        "refused",
        "Over the cap.",
    ]
    assert fleet.total("/api/actions") == 2


def test_only_new_actions_count_against_the_hourly_limit(fleet, monkeypatch):
    monkeypatch.setattr(reports, "MAX_PER_HOUR", 1)
    act(agent := enrol(fleet))
    second = {"id": "two", "action": "kill_process", "status": "done", "at": "2026-01-01"}
    agent.api.refused(429, "POST", f"{agent.path}/actions", {"actions": [second]})
    act(agent, revision=1, status="expired")
    assert only(fleet, agent)["status"] == "expired"


def test_an_action_in_force_is_kept_until_its_agent_is_removed(world, fleet):
    agent, removed = enrol(fleet), enrol(fleet)
    act(agent)
    act(agent, "ended", status="expired")
    act(removed)
    path = f"/api/actions/{only(fleet, removed)['id']}"
    fleet.post(f"{path}/undo")
    fleet.delete(removed.path)
    assert fleet.get(path)["orderKind"] is None
    fleet.refused(409, "POST", f"{path}/undo")
    age = timedelta(days=-1)
    world.transact("fleet", lambda tx: prune(tx, "actions", "closed_at", age, "org_id"))
    assert (only(fleet, agent)["localId"], fleet.total("/api/actions")) == ("one", 1)


def test_capabilities_are_shown_short_and_printable_and_replaced_whole(fleet):
    agent, said = enrol(fleet), {"detects": ["web_attack"], "actions": [], "conditions": True}
    skipped = {"\0" + "r" * 200 + end: 2 for end in "ab"}
    rules = {"sigma": {"loaded": 3, "skipped": skipped}}
    beat(agent, capabilities=said | {"logs": ["/a\x1b\u202e" + "x" * 900], "rules": rules})
    assert fleet.get(agent.path)["capabilities"] == said | {
        "logs": ["/a\ufffd\ufffd" + "x" * 196],
        "rules": {"sigma": {"loaded": 3, "skipped": {"\ufffd" + "r" * 99: 4}}},
    }
    beat(agent, watching=True)
    assert fleet.get(agent.path)["capabilities"] is None

import pytest

from tests.support.api import soon
from tests.support.samples import (
    act,
    brute_force,
    enrol,
    fresh,
    fresh_ip,
    report,
    sign_in,
    submit,
    threat,
)

LISTS = (
    *("agents", "threats", "blocks", "allowlist", "approvals", "actions", "exposures"),
    *("channels", "policy"),
)
ERASED = {
    *("agents", "alert_crossings", "allowlist", "approvals", "attacks", "blocks", "channels"),
    *("confirmations", "counted_threats", "exposures", "gaps", "holes", "marked_entries"),
    *("marked_exposures", "policies", "receipts", "rollups", "sign_ins", "spared"),
    *("actions", "installers", "standing_threats", "threats", "unblockings"),
}
KEPT = {"audit", "credentials", "evidence", "org_bundles", "removed_agents"}


def erase(api, org, **query):
    return api.send("DELETE", f"/api/orgs/{org}/data", **{"confirm": org} | query)


def fill(world, fleet):
    agent, seen = enrol(fleet, ip=fresh_ip()), fresh_ip()
    contact = {"type": "connection", "severity": "low", "details": {"destinationIp": seen}}
    report(agent, brute_force(fresh_ip()), sign_in(fresh_ip()), contact)
    submit(world.intel, threat(seen))
    agent.api.post(f"{agent.path}/approvals", {"action": "kill_process"})
    act(agent)
    fleet.post("/api/blocks", {"value": fresh_ip(), "reason": "A reason"})
    fleet.post("/api/unblock", {"value": fresh_ip()})
    fleet.post("/api/allowlist", {"value": fresh_ip(), "reason": "A reason"})
    fleet.post("/api/channels", {"name": fresh(), "url": "http://localhost"})
    fleet.post("/api/installers", {"url": "https://fleet.example"})
    agent.policy = fleet.post("/api/policy", {"name": "A policy", "rules": []})
    world.settle()
    rolled_up = "SELECT 1 FROM rolled, receipt_head WHERE receipt = number"
    soon(lambda: bool(world.sql("fleet", rolled_up)))
    return agent


def organisations_tables(world):
    tables = """SELECT table_name FROM information_schema.columns
                WHERE column_name = 'org_id' AND table_schema = current_schema
                    AND table_name NOT IN (SELECT relname FROM pg_class WHERE relispartition)"""
    return {name for (name,) in world.sql("fleet", tables)}


def test_each_table_of_organisations_data_is_known_to_be_erased_or_kept(world):
    unknown = organisations_tables(world) ^ (ERASED | KEPT)
    assert not unknown, "erase it in compliance/erasure/store.py, and add a row to it in fill()"


def figures(api):
    totals = {name: api.envelope("GET", f"/api/{name}")["pagination"]["total"] for name in LISTS}
    return totals, [api.get("/api/threats/summary", period=each) for each in ("1h", "30d")]


def test_erasing_leaves_every_total_as_if_the_organisation_had_never_been(world, fleet, org):
    other = fleet.using(world.key("admin", org_id=fresh("org")))
    fill(world, other)
    before = [figures(each) for each in (fleet, other, world.fleet)]
    agent = fill(world, fleet)
    evidence = fleet.post("/api/evidence", {"from": "2020-01-01", "to": "2999-01-01"})
    assert all(figures(fleet)[0].values())
    assert figures(world.fleet) != before[2]
    version = fleet.get("/api/feeds/agent-update")["version"]

    for counts in ("agents 1, threats 2, sign-ins 1, blocks 1, policies 1", "agents 0, threats 0"):
        assert counts in erase(world.fleet, org).json()["data"]["message"]
        assert [figures(each) for each in (fleet, other, world.fleet)] == before

    assert agent.api.send("POST", f"{agent.path}/heartbeat", {}).status_code == 401
    assert fleet.get("/api/feeds/agent-update", currentVersion=version)["full"]
    assert [each["id"] for each in fleet.get("/api/evidence")] == [evidence["id"]]
    assert "orgs" in {each["resource"] for each in fleet.get("/api/audit-log")}
    for table in organisations_tables(world) - KEPT:
        assert not world.sql("fleet", f"SELECT 1 FROM {table} WHERE org_id = %s", org), table

    with fleet.stream(last_id=0) as stream:
        policy = fleet.post("/api/policy", {"name": "Another", "rules": []})
        assert agent.id not in str(stream.until("policy_created", policyId=policy["id"]))
    assert int(policy["version"][1:]) == int(agent.policy["version"][1:]) + 1
    fleet.post("/api/evidence", {"from": "2020-01-01", "to": "2999-01-01"})


@pytest.mark.parametrize("query", [{"confirm": None}, {"confirm": "another"}, {"only": "blocks"}])
def test_an_erasure_that_is_not_confirmed_erases_nothing(world, fleet, org, query):
    enrol(fleet)
    assert erase(world.fleet, org, **query).status_code == 400
    assert fleet.get("/api/agents")


def test_the_default_organisation_and_the_callers_own_are_refused(world, org):
    operator = world.fleet.using(world.key("operator", org_id=org))
    assert [erase(operator, each).status_code for each in ("default", org)] == [409, 409]

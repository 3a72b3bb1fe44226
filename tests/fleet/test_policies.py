import pytest

from tests.support.samples import beat, brute_force, enrol, fresh, fresh_ip, report


def block(trigger="brute_force", **config):
    return {"type": "block_ip", "config": {"trigger": trigger} | config, "enabled": True}


def publish(fleet, *rules, **fields):
    return fleet.post("/api/policy", {"name": fresh(), "rules": rules} | fields)


def pending(agent, **body):
    return agent.api.post(f"{agent.path}/heartbeat", body)["pendingPolicies"]


def fetch(agent, api=None, **query):
    return (api or agent.api).get(f"/api/policy/agent/{agent.id}", **query)


def test_a_policy_is_pending_for_its_organisation_until_the_agent_itself_fetches(world, fleet, org):
    agent, outsider = enrol(fleet), enrol(world.fleet, org_id=fresh("org"))
    fleet.refused(404, "GET", "/api/policy/active")
    assert (fetch(agent)["rules"], fetch(agent)["policyVersion"]) == ([], None)
    assert publish(fleet, block())["broadcastedTo"] == 1
    assert (pending(agent), pending(outsider)) == (1, 0)
    publish(fleet, block())
    assert fetch(agent, world.fleet.using(world.key("analyst", org_id=org)))["appliedAt"] is None
    fetch(agent, peek=True)
    assert (pending(agent), pending(enrol(fleet))) == (2, 1)
    applied_at = fetch(agent)["appliedAt"]
    assert (pending(agent), fetch(agent)["appliedAt"]) == (0, applied_at)


def test_the_organisations_newest_match_wins_over_any_global_policy(make_world):
    fleet = make_world("fleet").fleet
    plain, canary = enrol(fleet), enrol(fleet, tags=["web", "canary"])
    other = enrol(fleet, org_id="other")
    publish(fleet)
    publish(fleet, org_id="default", tags=["canary", "web"])
    hidden = publish(fleet)
    assert (hidden["broadcastedTo"], hidden["warnings"][0][:13]) == (2, "1 of 3 agents")
    assert [pending(each) for each in (plain, canary, other)] == [2, 2, 2]
    assert [fetch(each)["policyVersion"] for each in (plain, canary, other)] == ["v3", "v2", "v3"]
    assert fleet.get("/api/policy/active")["version"] == "v3"
    fleet.patch(plain.path, {"tags": ["web", "canary"]})
    assert (pending(plain), fetch(plain)["policyVersion"]) == (1, "v2")


def test_overrides_replace_by_type_and_trigger_and_are_otherwise_added(fleet):
    agent, custom = enrol(fleet), {"type": "custom", "config": {"condition": "("}, "enabled": True}
    publish(fleet, block(threshold=5), block("port_scan"))
    fetch(agent)
    overrides = [custom, block(threshold=99, scope="HOST", extra=[1])]
    fleet.put(f"/api/policy/agent/{agent.id}/overrides", {"rules": overrides})
    assert pending(agent) == 1
    assert fetch(agent)["rules"] == [overrides[1], block("port_scan"), custom]
    assert fetch(agent)["overrides"] == overrides


@pytest.mark.parametrize(
    ("config", "error"),
    [
        ({"duration": "soon"}, "duration: "),
        ({"window": "permanent"}, "window: "),
        ({"threshold": 0}, "threshold: "),
        ({"threshold": "5"}, "threshold: "),
        ({"scope": "galaxy"}, "scope: "),
    ],
)
def test_a_known_config_field_is_checked_and_named(fleet, config, error):
    body = {"name": "bad", "rules": [block(), block(**config)]}
    refusal = fleet.refused(400, "POST", "/api/policy", body)
    assert refusal["error"].startswith(f"rules[1].config.{error}")


def test_a_rollout_shows_who_fetched_confirmed_and_failed_and_a_restore_undoes_it(fleet):
    old = publish(fleet, block(threshold=5), description="The good one")
    idle, fetched, confirmed, failed = agents = [enrol(fleet) for _ in range(4)]
    new = publish(fleet, block(threshold=1))
    for agent in agents[1:]:
        fetch(agent)
    pending(confirmed, policyVersion=new["version"])
    pending(failed, policyVersion=old["version"], policyError="no firewall")
    rollout = fleet.get(f"/api/policy/{new['id']}/rollout")
    assert [rollout[each] for each in ("targeted", "fetched", "confirmed", "failed")] == [
        4,
        3,
        1,
        1,
    ]
    states = {each["agentId"]: (each["state"], each["error"]) for each in rollout["agents"]}
    assert (states[idle.id], states[failed.id]) == (("pending", None), ("failed", "no firewall"))
    running = [fleet.get(agent.path)["activePolicyVersion"] for agent in (idle, fetched, failed)]
    assert running == [None, new["version"], old["version"]]

    restored = fleet.post(f"/api/policy/{old['id']}/restore")
    assert fetch(failed)["rules"] == restored["rules"] == old["rules"]
    assert [each["id"] for each in fleet.get("/api/policy")] == [
        restored["id"],
        new["id"],
        old["id"],
    ]
    assert fleet.get(f"/api/policy/{restored['id']}/rollout")["failed"] == 0


def test_each_unknown_key_and_unreported_trigger_gets_one_warning_with_its_spelling(fleet):
    key, trigger = publish(fleet, block("bruteforce", treshold=2))["warnings"]
    assert ("config.treshold" in key, 'mean "threshold"' in key) == (True, True)
    assert ('"bruteforce"' in trigger, 'mean "brute_force"' in trigger) == (True, True)

    rule = {
        "type": "alert_threshold",
        "enabeld": False,
        "severity": "high",
        "config": {"countPerHour": 1},
    }
    top, misplaced, misspelt = publish(fleet, rule, tag=["canary"])["warnings"]
    assert ('mean "tags"' in top, 'mean "enabled"' in misspelt) == (True, True)
    assert misplaced == "rules[0].severity is ignored: it belongs in config."

    agent = enrol(fleet)
    overrides = fleet.put(f"/api/policy/agent/{agent.id}/overrides", {"rules": [block(windw="1h")]})
    assert ['mean "window"' in each for each in overrides["warnings"]] == [True]


def test_a_trigger_gets_no_warning_once_an_agent_of_the_organisation_reports_it(world, fleet):
    report(enrol(world.fleet), brute_force(fresh_ip(), type="port_scan"))
    assert len(publish(fleet, block(), block("port_scan"))["warnings"]) == 1
    report(enrol(fleet), brute_force(fresh_ip(), type="port_scan"))
    assert publish(fleet, block(), block("port_scan", scope="fleet"))["warnings"] == []


def respond(action, trigger="suspicious_process", **config):
    return {"type": "auto_respond", "config": {"trigger": trigger, "action": action} | config}


def custom(condition="true", action="block_ip", **params):
    config = {"condition": condition, "action": action, "params": params}
    return {"type": "custom", "config": config}


def test_warnings_count_the_agents_that_cannot_carry_out_each_rule(fleet):
    able, limited, _ = (enrol(fleet, tags=["web"]) for _ in range(3))
    detects, actions = ["brute_force", "suspicious_process"], ["block_ip", "kill_process"]
    beat(able, capabilities={"detects": detects * 2, "actions": actions, "conditions": True})
    for agent in (limited, enrol(fleet)):
        beat(agent, capabilities={"detects": detects[:1], "actions": actions[:1]})
    rules = [block(), respond("KILL_PROCESS"), custom(), custom() | {"enabled": False}]
    policy = publish(fleet, *rules, tags=["web"])
    cannot, silent = "1 of 3 agents cannot carry it out:", "1 of 3 agents report no capabilities"
    assert [each.partition(",")[0] for each in policy["warnings"]] == [
        f"rules[1]: {cannot} they do not detect suspicious_process.",
        f"rules[1]: {cannot} their hosts do not allow kill_process.",
        f"rules[1]: {silent}",
        f"rules[2]: {cannot} they evaluate no conditions.",
        f"rules[2]: {silent}",
    ]
    assert fleet.post(f"/api/policy/{policy['id']}/restore")["warnings"] == policy["warnings"]
    for agent, count in [(able, 0), (limited, 3)]:
        own = fleet.put(f"/api/policy/agent/{agent.id}/overrides", {"rules": rules})
        assert ["1 of 1 agents" in each for each in own["warnings"]] == [True] * count


@pytest.mark.parametrize(
    ("rule", "warning"),
    [
        (respond(None, None), "has no trigger and no action"),
        (respond("kill_process", "brute_force"), "names no process"),
        (respond("quarantine_file", "web_attack"), "names no file"),
        (custom(None), "has no condition"),
        (custom(action="reboot"), "action is unknown"),
        (custom(requireApproval="yes"), "params.requireApproval"),
        (custom(action="isolate_host", duration="permanent"), "params.duration"),
        (custom("event.type =="), "Syntax error"),
        (custom("severity == 'high'"), "undeclared reference to 'severity'"),
        (custom("event.severty == 'high'"), "event has no severty"),
        (custom("1 + 1"), "not true or false"),
        (custom("true || " * 200 + "true"), "was not checked"),
        (custom("event.type == 'a' && 'web' in host.tags", requireApproval=True), None),
        (custom("[1]" + ".map(x, {x: x})" * 28 + " == []"), None),  # its type has 2**28 parts
        (respond("block_ip", "web_attack", duration="permanent"), None),
    ],
)
def test_a_rule_that_can_never_act_gets_one_warning(fleet, rule, warning):
    found = publish(fleet, rule)["warnings"]
    assert [warning in each for each in found] == [True] if warning else not found, found


@pytest.mark.parametrize("duration", ["soon", "permanent"])
def test_an_isolation_needs_a_duration_that_ends(fleet, duration):
    body = {"name": "bad", "rules": [respond("isolate_host", duration=duration)]}
    assert "rules[0].config.duration" in fleet.refused(400, "POST", "/api/policy", body)["error"]


def test_withdrawing_a_policy_gives_its_agents_the_next_that_matches(make_world):
    world = make_world("fleet")
    fleet, own = world.fleet, {"org_id": "default"}
    plain, canary = enrol(fleet), enrol(fleet, tags=["canary"])
    v1, v2, v3 = publish(fleet), publish(fleet, **own), publish(fleet, **own, tags=["canary"])

    def withdraw(policy):
        for agent in (plain, canary):
            pending(agent, policyVersion=fetch(agent)["policyVersion"])
        answer = fleet.post(f"/api/policy/{policy['id']}/withdraw")
        assert (answer["inUse"], bool(answer["withdrawnAt"])) == (False, True)
        return [(pending(each), fetch(each)["policyVersion"]) for each in (plain, canary)]

    def in_use():
        return [each["version"] for each in fleet.get("/api/policy", **own) if each["inUse"]]

    assert in_use() == ["v3", "v2"]
    with canary.api.stream() as stream:
        assert withdraw(v3) == [(0, "v2"), (1, "v2")]
        assert stream.next("policy_withdrawn").data["version"] == "v3"
    assert (in_use(), withdraw(v3)) == (["v2"], [(0, "v2"), (0, "v2")])
    assert (withdraw(v2), in_use()) == ([(1, "v1")] * 2, ["v1"])
    assert (withdraw(v1), in_use()) == ([(1, None)] * 2, [])
    assert fleet.get(canary.path)["activePolicyVersion"] is None
    fleet.refused(404, "GET", "/api/policy/active")

    assert fleet.post(f"/api/policy/{v3['id']}/restore")["inUse"]
    assert in_use() == ["v4"]
    fleet.patch(canary.path, {"tags": []})
    assert in_use() == []


def test_only_an_operator_withdraws_a_global_policy(make_world):
    world = make_world()
    admin = world.fleet.using(world.key("admin"))
    admin.refused(403, "POST", f"/api/policy/{publish(world.fleet)['id']}/withdraw")

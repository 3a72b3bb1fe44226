"""A preview shows what enforcing a policy does, and a simulated rule only records it."""

import random
from datetime import datetime

import pytest

from tests.support.mirrors import held
from tests.support.samples import (
    ago,
    beat,
    block_rule,
    brute_force,
    enrol,
    mistype,
    report,
    sign_in,
)
from vedette_agent import policy
from vedette_agent.blocking.host_rules import HostRules
from vedette_agent.blocking.protection_state import ProtectionState
from vedette_schema import wire
from vedette_schema.fleet import AgentEvent
from vedette_schema.policies import AgentPolicy

ATTACKER, COLLEAGUE = "203.0.113.5", "203.0.113.6"
ALLOWED, OWN = "198.51.100.1", "2001:db8:3::1"
ADDRESSES = [
    *(ATTACKER, COLLEAGUE, ALLOWED, OWN, "10.0.0.1", "8.8.8.8"),
    *(f"2001:db8:{network}::{host}" for network in (1, 2, 3) for host in (2, 3)),
]
TRIGGERS = ["brute_force", "brute_force", "web_attack"]


def rule(**config):
    config = {"trigger": "brute_force", "scope": "fleet", "threshold": 3} | config
    return {"type": "block_ip", "config": config}


def preview(fleet, *rules, **fields):
    return fleet.post("/api/policy/preview", {"name": "Trial", "rules": rules} | fields)


def any_rules(chance, **fixed):
    return [
        rule(
            trigger=chance.choice(TRIGGERS),
            threshold=chance.choice([1, 2, 4, 7]),
            window=chance.choice(["100s", "1000s", "10000s"]),
            duration=chance.choice(["200s", "700s", "3100s"]),
            maxDuration=chance.choice([None, "1d"]),
            includePrivate=chance.random() < 0.3,
            **fixed,
        )
        for _ in range(3)
    ]


def any_events(chance, world, *, late):
    """From few addresses, so that they meet. Those that sign in report on time."""
    events = []
    for _ in range(chance.choice([1, 3, 12])):
        address, user = chance.choice(ADDRESSES), chance.choice(["alice", "root"])
        if address in (COLLEAGUE, "2001:db8:2::2"):
            event = (sign_in if chance.random() < 0.3 else mistype)(address, user)
            event["details"]["service"] = chance.choice(["ssh", "imap"])
            events.append(event | {"timestamp": ago(world)})
        else:
            at = ago(world, seconds=chance.choice([0, 0, 0, 450]) if late else 0)
            events.append(mistype(address, user, type=chance.choice(TRIGGERS), timestamp=at))
    return events


def terms(blocks):
    """A block that was lifted ended then."""
    return sorted(
        (
            *(each["value"], each["createdAt"], each["agentId"], each["simulated"]),
            each["endedAt"] if each.get("status") == "lifted" else each["expiresAt"],
        )
        for each in blocks
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_preview_equals_what_enforcing_the_policy_did(make_world, seed):
    world, chance = make_world("fleet"), random.Random(seed)
    fleet, rules = world.fleet, any_rules(chance) + any_rules(chance, simulate=True)[:1]
    agents = [enrol(fleet) for _ in range(3)]
    beat(agents[0], addresses=[OWN])
    fleet.post("/api/allowlist", {"value": ALLOWED, "reason": "a partner"})
    fleet.put(f"/api/policy/agent/{agents[1].id}/overrides", {"rules": any_rules(chance)[:1]})
    fleet.post("/api/policy", {"name": "Random", "rules": rules})
    for _ in range(60):
        report(chance.choice(agents), *any_events(chance, world, late=True))
        world.clock.step(seconds=chance.choice([7, 7, 61, 330]))

    stored = fleet.get("/api/blocks", limit=500)
    made = [each for each in stored if each["status"] != "withheld" or each["simulated"]]
    shown = preview(fleet, *rules)
    assert terms(shown["blocks"]) == terms(made)
    assert len(made) > 5
    assert (shown["changes"], fleet.total("/api/blocks")) == ([], len(stored))


@pytest.mark.parametrize("seed", range(4))
def test_a_preview_of_host_rules_equals_what_the_agent_does(world, fleet, seed):
    chance, agent, events = random.Random(seed), enrol(fleet), []
    rules = any_rules(chance, scope="host")
    fleet.post("/api/policy", {"name": "Random", "rules": rules})
    plan = policy.plan(
        wire.decode(wire.encode(fleet.get(f"/api/policy/agent/{agent.id}")), AgentPolicy)
    )
    state = ProtectionState(plan, protected=["8.8.8.8"])
    host, seconds_ago = HostRules(state, lambda: None), 40_000
    host.spare([])
    for _ in range(400):
        at = ago(world, seconds=(seconds_ago := seconds_ago - chance.choice([3, 3, 61, 130])))
        events.append(mistype(chance.choice(ADDRESSES), type=chance.choice(TRIGGERS), timestamp=at))
        if chance.random() < 0.05:
            events[-1] = sign_in(COLLEAGUE, service="imap", timestamp=at)
        host.expire(now := datetime.fromisoformat(at).timestamp())
        host.count(wire.decode(wire.encode(events[-1]), AgentEvent), now, listed=False, vouch=True)
    report(agent, *events)

    made = [*state.ended_blocks, *state.own_blocks.values()]
    shown = preview(fleet, *rules)["blocks"]
    assert len(made) > 5
    assert sorted((e["value"], e["createdAt"], e["expiresAt"]) for e in shown) == sorted(
        (each.value, str(each.created_at), str(each.expires_at)) for each in made
    )


@pytest.mark.parametrize("simulate", [False, True])
def test_a_preview_keeps_to_an_agents_blocks_of_the_hour(fleet, simulate):
    block_rule(fleet, threshold=1, includePrivate=True, simulate=simulate)
    report(enrol(fleet), *(brute_force(f"10.0.0.{n}") for n in range(103)))
    shown = preview(fleet, rule(threshold=1, includePrivate=True, simulate=simulate))
    made = [each for each in fleet.get("/api/blocks", limit=200) if each["expiresAt"]]
    assert (terms(shown["blocks"]), len(made)) == (terms(made), 100)


def test_a_preview_lifts_a_block_as_a_late_sign_in_did(world, fleet):
    block_rule(fleet)
    agent, earlier = enrol(fleet), ago(world, minutes=1)
    report(agent, *[mistype(COLLEAGUE)] * 3)
    report(agent, sign_in(COLLEAGUE, timestamp=earlier))
    (block,) = fleet.get("/api/blocks", status="lifted")
    assert terms(preview(fleet, rule())["blocks"]) == terms([block])


@pytest.mark.parametrize("scope", ["fleet", "host"])
def test_a_sign_in_in_the_same_batch_hides_no_lock_out(world, fleet, scope):
    failures = [mistype(COLLEAGUE, timestamp=ago(world, seconds=50))] * 3
    report(enrol(fleet), *failures, sign_in(COLLEAGUE, timestamp=ago(world, seconds=2)))
    assert [each["address"] for each in preview(fleet, rule(scope=scope))["signedIn"]] == [
        COLLEAGUE
    ]
    assert preview(fleet, rule(scope=scope, threshold=4))["blocks"] == []


def test_a_trial_that_takes_the_place_of_the_real_rules_gets_a_warning(fleet):
    block_rule(fleet)
    assert "only simulates" in block_rule(fleet, simulate=True)["warnings"][0]


def test_a_simulated_override_ends_no_protection(fleet):
    block_rule(fleet)
    agent = enrol(fleet)
    fleet.put(f"/api/policy/agent/{agent.id}/overrides", {"rules": [rule(simulate=True)]})
    report(agent, *[mistype(ATTACKER)] * 3)
    assert {each["status"] for each in fleet.get("/api/blocks")} == {"active", "withheld"}


def test_a_simulated_host_rule_counts_events_that_come_late(world, fleet):
    block_rule(fleet, scope="host", window="1m", simulate=True)
    report(enrol(fleet), *[mistype(ATTACKER, timestamp=ago(world, seconds=100))] * 3)
    assert fleet.total("/api/blocks", simulated=True) == 1


def test_a_preview_names_first_who_would_be_locked_out_and_then_what_changes(world, fleet):
    block_rule(fleet, threshold=6)
    agent = enrol(fleet)
    report(agent, *[mistype(COLLEAGUE)] * 3, *[mistype(ATTACKER, confidence=0)] * 6)
    report(agent, sign_in(COLLEAGUE, timestamp=ago(world, seconds=-1)))
    report(enrol(world.fleet), *[mistype(ALLOWED)] * 9)
    before = fleet.get("/api/blocks"), fleet.get("/api/policy")

    shown = preview(fleet, rule(duration="2h"))
    assert next(iter(shown)) == "signedIn"
    (colleague,) = shown["signedIn"]
    assert [colleague[each] for each in ("address", "user", "lockedOut")] == [COLLEAGUE, "alice", 1]
    assert [list(each.values()) for each in shown["changes"]] == [
        [COLLEAGUE, "added", 7200, 0],
        [ATTACKER, "longer", 7200, 3600],
    ]
    assert preview(fleet)["totals"]["changes"]["removed"] == 1
    assert preview(fleet, rule(), tags=["others"])["changes"] == []
    assert (fleet.get("/api/blocks"), fleet.get("/api/policy")) == before


@pytest.mark.parametrize("scope", ["fleet", "host"])
@pytest.mark.parametrize("where", ["rule", "config"])
def test_a_simulated_rule_is_recorded_once_and_enforces_nothing(fleet, scope, where):
    trial = rule(scope=scope)
    (trial if where == "rule" else trial["config"])["simulate"] = True
    assert fleet.post("/api/policy", {"name": "Trial", "rules": [trial]})["warnings"] == []
    agent = enrol(fleet)
    for _ in range(2):
        report(agent, *[mistype(COLLEAGUE)] * 3)
    report(agent, sign_in(COLLEAGUE))

    (block,) = fleet.get("/api/blocks", simulated=True)
    assert (block["status"], block["scope"], bool(block["expiresAt"])) == ("withheld", scope, True)
    why = fleet.get("/api/why", value=COLLEAGUE)
    assert (why["blocked"], why["blocks"]) == (False, [block])
    assert COLLEAGUE not in held(agent)
    assert fleet.get(f"/api/policy/agent/{agent.id}")["rules"] == [trial | {"enabled": False}]
    assert fleet.total("/api/threats", type="suspicious_sign_in") == 0


@pytest.mark.parametrize(
    ("mistaken", "error"),
    [
        (rule(simulated=True), "Did you mean simulate"),
        (rule() | {"dryRun": True}, "Did you mean simulate"),
        (rule(simulate="yes"), "simulate"),
        (rule(duration="1d", maxDuration="1h"), "is shorter than duration"),
        ({"type": "auto_respond", "config": {"simulate": True}}, "only block_ip can simulate"),
    ],
)
def test_a_rule_that_would_bite_other_than_meant_is_refused(fleet, mistaken, error):
    answer = fleet.send("POST", "/api/policy", {"name": "Trial", "rules": [mistaken]})
    assert (answer.status_code, error in answer.text) == (400, True)


def test_a_repeat_offenders_blocks_double_up_to_the_cap_until_it_is_unblocked(make_world):
    world = make_world("fleet")
    block_rule(world.fleet, duration="1h", maxDuration="5h")
    agent, hours = enrol(world.fleet), []
    for wait in (2, 3, 5, 6, 0, 24 * 31, 0):
        report(agent, *[mistype(ATTACKER)] * 3)
        (block,) = world.fleet.get("/api/blocks", status="active")
        start, end = (datetime.fromisoformat(block[each]) for each in ("createdAt", "expiresAt"))
        hours.append((end - start).total_seconds() / 3600)
        if not wait:
            world.fleet.post("/api/unblock", {"value": ATTACKER})
        world.clock.step(hours=wait, seconds=2)
    assert hours == [1, 2, 4, 5, 5, 1, 1]


def test_an_ipv6_attacker_is_counted_and_blocked_by_its_64_unless_that_holds_one_of_ours(fleet):
    block_rule(fleet)
    beat(agent := enrol(fleet), addresses=[OWN])
    report(agent, sign_in("2001:db8:2::1"))
    for network in (1, 2, 3):
        report(agent, *(mistype(f"2001:db8:{network}::{host}") for host in (7, 8, 9)))
    report(agent, *[mistype("2001:db8:2::9")] * 2)
    blocked = {each["value"] for each in fleet.get("/api/blocks")}
    assert blocked == {"2001:db8:1::/64", "2001:db8:2::9"}


def shares(found):
    return [(each["name"], each["agents"]) for each in found]


def test_a_preview_counts_the_agents_by_the_policy_that_they_would_leave(fleet):
    for tags in ([], ["web"], ["web"], ["web", "eu"]):
        enrol(fleet, tags=tags)
    fleet.post("/api/policy", {"name": "All", "rules": []})
    fleet.post("/api/policy", {"name": "Europe", "rules": [], "tags": ["eu"]})

    assert shares(preview(fleet)["replaces"]) == [("Europe", 1), ("All", 3)]
    assert shares(preview(fleet, tags=["web"])["replaces"]) == [("Europe", 1), ("All", 2)]
    assert preview(fleet, tags=["mail"])["replaces"] == []


def test_a_rollout_says_what_a_withdrawal_would_leave(fleet):
    for tags in ([], ["web"], ["web"], ["eu"]):
        enrol(fleet, tags=tags)
    _, everyone, _ = (
        fleet.post("/api/policy", {"name": name, "rules": [], "tags": tags})
        for name, tags in (("Web", ["web"]), ("All", []), ("Europe", ["eu"]))
    )

    fallbacks = fleet.get(f"/api/policy/{everyone['id']}/rollout")["fallbacks"]
    assert shares(fallbacks) == [(None, 1), ("Web", 2)]


def test_a_preview_has_every_warning_that_publishing_gives(fleet):
    block_rule(fleet)
    rules = [
        rule(simulate=True),
        {"type": "alert_threshold", "config": {"notifyChannels": ["nobody"]}},
        {"type": "custom", "config": {"condition": "event.", "action": "block_ip"}},
    ]

    before = preview(fleet, *rules)["warnings"]
    after = fleet.post("/api/policy", {"name": "Trial", "rules": rules})["warnings"]
    assert len(after) == 4
    assert set(after) <= set(before)

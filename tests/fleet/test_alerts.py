from functools import partial

from tests.support.samples import ago, brute_force, enrol, fresh, fresh_ip, report, together

RULE = {"type": "alert_threshold", "config": {"severity": "high", "countPerHour": 4}}


def publish(world):
    world.fleet.post("/api/policy", {"name": "alerts", "rules": [RULE]})


def attack(agent, count=1, **fields):
    report(agent, *(brute_force(fresh_ip(), **fields) for _ in range(count)))


def alerts(world):
    query = """SELECT audience->>'orgId', (body->>'count')::int FROM log
               WHERE type = 'alert_triggered' ORDER BY seq"""
    return world.sql("fleet", query)


def test_one_alert_for_each_crossing_with_two_workers_and_a_restart(make_world, org):
    world = make_world("fleet")
    workers = [world.fleet, world.start("fleet")]
    publish(world)
    agents = [enrol(fleet, org_id=org) for fleet in workers * 4]
    together(*(partial(attack, agent) for agent in agents))
    assert alerts(world) == [(org, 4)]

    world.stop()
    agent = enrol(world.start("fleet"), org_id=org)
    publish(world)
    for _ in range(2):  # the first events leave the window, but the count never falls below 4
        world.clock.advance(minutes=40)
        attack(agent, 4)
    assert len(alerts(world)) == 1

    world.clock.advance(minutes=61)
    attack(agent, 5)
    assert alerts(world) == [(org, 4), (org, 5)]


def test_only_the_organisations_recent_and_severe_events_count(make_world, org):
    world = make_world("fleet")
    publish(world)
    agent = enrol(world.fleet, org_id=org)
    attack(enrol(world.fleet, org_id=fresh("org")), 3)
    attack(agent, 4, severity="medium")
    attack(agent, 4, timestamp=ago(world, minutes=61))
    attack(agent, 3, timestamp=ago(world, minutes=50))
    assert alerts(world) == []
    with world.fleet.stream(types="alert_triggered") as stream:
        attack(agent, severity="critical")
        assert stream.next("alert_triggered").data["agentId"] == agent.id

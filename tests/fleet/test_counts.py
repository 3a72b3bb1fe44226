"""What is tallied or counted ahead equals a direct count."""

import random
from functools import partial

import psycopg

from tests.support.api import soon
from tests.support.samples import ago, brute_force, enrol, fresh, fresh_ip, report, together

HOURS = {"1h": 1, "6h": 6, "24h": 24, "7d": 168, "30d": 720}


def assert_summary(world, fleet, period, org):
    def counted(key, limit=100):
        sql = f"""SELECT {key}, count(*) FROM threats
                  WHERE timestamp >= %s AND org_id = coalesce(%s, org_id) AND {key} IS NOT NULL
                  GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {limit}"""
        return world.sql("fleet", sql, ago(world, hours=HOURS[period]), org)

    summary = fleet.get("/api/threats/summary", period=period, org_id=org)
    assert summary["total"] == sum(count for _, count in counted("type"))
    assert summary["byType"] == dict(counted("type"))
    assert {k: n for k, n in summary["bySeverity"].items() if n} == dict(counted("severity"))
    assert [(a["agentId"], a["count"]) for a in summary["topAgents"]] == counted("agent_id", 10)
    assert [(a["ip"], a["count"]) for a in summary["topSourceIps"]] == counted("attacker", 10)
    return summary


def test_summaries_stay_exact_as_events_arrive_late_and_leave_the_period(make_world):
    world, chance = make_world("fleet"), random.Random(1)
    workers, orgs = [world.fleet, world.start("fleet")], [fresh("org"), fresh("org")]
    agents = [enrol(fleet, org_id=org) for fleet in workers for org in orgs]
    attackers = [None, *(fresh_ip() for _ in range(14))]

    def event():
        return brute_force(
            chance.choice(attackers),
            type=chance.choice(["brute_force", "port_scan", fresh("rare")[:6]]),
            severity=chance.choice(["low", "high"]),
            # Never within minutes of a period's edge, which moves while the test runs.
            timestamp=ago(world, minutes=5 + 10 * chance.choice([0, 2, 4, 5, 30, 140, 1000])),
            eventId=chance.choice([None, str(chance.randrange(30))]),
        )

    for minutes in (0, 10, 20, 20, 120, 600, 10, 6000):
        world.clock.advance(minutes=minutes)
        together(
            *(partial(report, agent, *(event() for _ in range(8))) for agent in agents),
            *(partial(fleet.get, "/api/threats/summary", period="1h") for fleet in workers * 2),
        )
        for period in HOURS:
            for org in (None, orgs[0]):
                assert_summary(world, chance.choice(workers), period, org)


def test_a_first_summary_is_exact_from_the_rollups_and_what_they_lack(make_world):
    world, chance = make_world("fleet"), random.Random(2)
    orgs, attackers = [fresh("org"), fresh("org")], [None, *(fresh_ip() for _ in range(14))]
    agents = [enrol(world.fleet, org_id=org) for org in orgs]
    # On both sides of each period's edge, and of the first whole hour after it.
    ages = [60 * hours + off for hours in HOURS.values() for off in (5, -5, -25, -45, -59)]

    def send():
        for agent in agents:
            times = [ago(world, minutes=age) for age in ages]
            report(agent, *(brute_force(chance.choice(attackers), timestamp=at) for at in times))

    def assert_first_summaries():
        world.sql("fleet", "TRUNCATE summaries, tallies")
        for period in HOURS:
            for org in (None, orgs[0]):
                assert_summary(world, world.fleet, period, org)

    send()
    send()
    soon(lambda: world.sql("fleet", "SELECT receipt FROM rolled") == [(4,)])
    assert_first_summaries()
    with psycopg.connect(world.databases["fleet"]) as holder:
        holder.execute("SELECT FROM fleet.rolled FOR UPDATE")  # so that these are not rolled up
        send()
        assert_first_summaries()


def test_a_first_summary_does_not_read_the_events_that_are_rolled_up(make_world):
    world = make_world("fleet")
    report(enrol(world.fleet), *(brute_force(fresh_ip()) for _ in range(3)))
    soon(lambda: world.sql("fleet", "SELECT receipt FROM rolled") == [(1,)])
    world.sql("fleet", "UPDATE threats SET type = 'unread'")
    assert world.fleet.get("/api/threats/summary")["byType"] == {"brute_force": 3}


def test_a_first_summary_does_not_read_a_backlog_from_before_its_period(make_world):
    world = make_world("fleet")
    agent = enrol(world.fleet)
    with psycopg.connect(world.databases["fleet"]) as holder:
        holder.execute("SELECT FROM fleet.rolled FOR UPDATE")  # as after an upgrade
        report(agent, brute_force(fresh_ip()))
        world.clock.advance(hours=25)
        report(agent, brute_force(fresh_ip()))
        world.sql("fleet", "UPDATE threats SET timestamp = %s", world.clock.now())  # to show a read
        assert world.fleet.get("/api/threats/summary")["byType"] == {"brute_force": 1}


def test_pruned_events_leave_the_summary_and_the_total(make_world):
    world = make_world("fleet", VEDETTE_EVENT_DAYS=2)
    agent = enrol(world.fleet, hostname="web 1")
    for count in (3, 2):
        report(agent, *(brute_force(fresh_ip()) for _ in range(count)))
        assert_summary(world, world.fleet, "30d", None)
        world.clock.advance(hours=25)
    soon(lambda: world.fleet.total("/api/threats") == 2)
    summary = assert_summary(world, world.fleet, "30d", None)
    assert summary["topAgents"] == [{"agentId": agent.id, "hostname": "web 1", "count": 2}]


def test_the_totals_of_lists_follow_what_is_added_and_pruned(make_world, org):
    world = make_world("fleet")
    fleet = world.fleet
    for owner in (org, fresh("org")):
        agent = enrol(fleet, org_id=owner)
        agent.api.post(f"{agent.path}/approvals", {"action": "isolate"})
        for value in (fresh_ip(), "127.0.0.1"):  # the second is withheld, and so has ended
            fleet.post("/api/blocks", {"value": value, "reason": "test", "org_id": owner})
    for owner in (org, fresh("org"), None):
        fleet.post("/api/policy", {"name": "empty", "rules": [], "org_id": owner})

    def totals(**query):
        paths = ["/api/approvals", "/api/blocks", "/api/policy"]
        counted = [fleet.total(path, **query) for path in paths]
        return counted == [len(fleet.get(path, **query)) for path in paths] and counted

    assert (totals(), totals(org_id=org)) == ([2, 4, 3], [1, 2, 2])
    world.clock.advance(days=91)
    soon(lambda: totals() == [0, 2, 3])
    assert totals(org_id=org) == [0, 1, 2]


def test_the_unpaged_list_has_each_agent_once_across_its_slices(make_world):
    world = make_world("fleet")
    world.sql(
        "fleet",
        """INSERT INTO agents (id, org_id, hostname, os, version, ip, connects_from, tags, status,
                               registered_at)
           SELECT 'agent_' || 10000 + n, 'default', 'host', 'linux', '1', '', '', '{web}', 'online',
               date_trunc('second', now()) + n / 7 * interval '1 ms'
           FROM generate_series(1, 1200) n""",
    )
    listed = [agent["id"] for agent in world.fleet.get("/api/agents", tag="web")]
    assert listed == [f"agent_{10000 + n}" for n in range(1200, 0, -1)]
    assert world.fleet.total("/api/agents", tag="web") == 1200

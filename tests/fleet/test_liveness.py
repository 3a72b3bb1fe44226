import pytest

from tests.support.api import soon
from tests.support.samples import brute_force, enrol, fresh_ip, report
from vedette_fleet.telemetry.agents import liveness


@pytest.fixture
def world(make_world, monkeypatch):
    """Two workers, past the grace that follows a start, with an interval of an hour."""
    monkeypatch.setattr(liveness, "OUTAGE_AFTER", 120)  # or a busy machine would count as down
    world = make_world("fleet", with_bus=True, MANAGER_HEARTBEAT_TIMEOUT_MS=3_600_000)
    swept(world)
    run_for(world, hours=2)
    world.start("fleet")
    run_for(world, hours=2)
    return world


def swept(world):
    now = world.clock.now()
    ran = "SELECT ran_at >= %s FROM jobs WHERE name = 'liveness'"
    soon(lambda: world.sql("fleet", ran, now) == [(True,)])


def run_for(world, **span):
    """Let time pass during which fleet counts as running."""

    async def with_no_job_looking(tx):
        await tx.lock("job:liveness")
        await tx.lock("job:limit uptime.seen_at")
        world.clock.advance(**span)
        await tx.execute("UPDATE uptime SET seen_at = %(at)s", at=world.clock.now())

    world.transact("fleet", with_no_job_looking)
    swept(world)


def beat(agent):
    return agent.api.post(f"{agent.path}/heartbeat")


def test_each_change_is_announced_once_with_nobody_polling(world):
    fleet, agent = world.fleet, enrol(world.fleet)
    with fleet.stream() as stream:
        last = beat(agent)["lastHeartbeat"]
        for minutes, status in [(119, "online"), (2, "stale"), (178, "stale"), (2, "offline")]:
            run_for(world, minutes=minutes)
            assert fleet.get(agent.path)["status"] == status
        beat(agent)
        report(agent, brute_force(fresh_ip()))
        frames = stream.until("threats_reported")
    assert [frame.name for frame in frames[:-1]] == [
        "agent_online",
        "agent_offline",
        "agent_online",
    ]
    assert frames[1].data == {"agentId": agent.id, "hostname": agent.hostname, "lastSeen": last}


def test_heartbeats_that_come_a_tenth_late_stay_online(world):
    agent = enrol(world.fleet)
    for _ in range(3):
        beat(agent)
        run_for(world, minutes=66)
        assert world.fleet.get(agent.path)["status"] == "online"


def test_time_during_which_fleet_was_down_does_not_count(world):
    agent = enrol(world.fleet)
    world.stop()
    world.sql("fleet", "UPDATE uptime SET seen_at = %s", world.clock.now())
    world.clock.advance(days=1)
    fleet = world.start("fleet")
    swept(world)
    for minutes, status in [(115, "online"), (10, "stale")]:
        run_for(world, minutes=minutes)
        assert fleet.get(agent.path)["status"] == status


def test_time_without_a_sweep_does_not_count_though_no_worker_restarted(make_world):
    world = make_world("fleet")
    swept(world)
    [(last,)] = world.sql("fleet", "SELECT seen_at FROM uptime")
    world.clock.advance(seconds=5)
    swept(world)
    gaps = "SELECT 1 FROM outages WHERE began >= %s AND ended - began >= '5 s'"
    assert world.sql("fleet", gaps, last)


def test_a_workers_start_is_an_outage_at_once_and_not_at_its_first_sweep(world):
    count = "SELECT count(*) FROM outages"
    [(before,)] = world.sql("fleet", count)
    world.start("fleet")
    assert world.sql("fleet", count) == [(before + 1,)]
    for _ in range(3):
        run_for(world, minutes=1)
    assert world.sql("fleet", count) == [(before + 1,)]


def test_an_agent_that_stays_offline_is_removed_and_its_events_stay(world):
    agent = enrol(world.fleet)
    report(agent, brute_force(fresh_ip()))
    run_for(world, days=29)
    assert world.fleet.total("/api/agents") == 1
    run_for(world, days=2)
    soon(lambda: world.fleet.total("/api/agents") == 0)
    soon(lambda: agent.api.refused(401, "POST", f"{agent.path}/heartbeat"))
    assert world.fleet.get("/api/threats")[0]["hostname"] == agent.hostname


def test_an_agent_goes_stale_on_time_after_the_clock_is_set_back(world):
    agent = enrol(world.fleet)
    beat(agent)
    world.set_clock_back(days=2)
    latest = """SELECT greatest((SELECT max(last_heartbeat) FROM agents), seen_at,
                                (SELECT max(greatest(began, ended)) FROM outages)) FROM uptime"""
    soon(lambda: world.sql("fleet", latest)[0][0] <= world.clock.now())
    for minutes, status in [(110, "online"), (20, "stale")]:
        run_for(world, minutes=minutes)
        assert world.fleet.get(agent.path)["status"] == status


def test_all_agents_are_read_once_an_interval_and_none_goes_stale_late(world, monkeypatch):
    scans, scan = [], liveness.agents.scan_for_late
    monkeypatch.setattr(
        liveness.agents, "scan_for_late", lambda *given: scans.append(1) or scan(*given)
    )
    agents = []
    for step in range(14):
        beat(agent := enrol(world.fleet, org_id="default"))
        agents.append(agent)
        run_for(world, minutes=11)
        online = [world.fleet.get(each.path)["status"] == "online" for each in agents]
        assert online == [11 * (step + 1 - number) < 120 for number in range(step + 1)]
    assert 0 < len(scans) <= 3


def test_a_crowd_that_falls_silent_is_marked_but_not_one_that_returns_late(world, monkeypatch):
    monkeypatch.setattr(liveness, "_AT_ONCE", 2)
    returning, *silent = [enrol(world.fleet, org_id="default") for _ in range(6)]
    run_for(world, minutes=65)
    world.sql("fleet", "TRUNCATE late_agents, late_scan")  # as a crash of PostgreSQL does
    run_for(world, minutes=40)
    assert world.sql("fleet", "SELECT count(*) FROM late_agents") == [(6,)]
    beat(returning)
    run_for(world, minutes=20)
    assert {world.fleet.get(each.path)["status"] for each in silent} == {"stale"}
    assert world.fleet.get(returning.path)["status"] == "online"
    run_for(world, minutes=180)
    assert {world.fleet.get(each.path)["status"] for each in silent} == {"offline"}
    assert world.fleet.get(returning.path)["status"] == "stale"

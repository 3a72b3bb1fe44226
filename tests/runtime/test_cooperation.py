"""The three services together: following, repair, and standing alone."""

from tests.support.api import soon
from tests.support.samples import brute_force, enrol, fresh_ip, report, sign_up, submit, threat


def attack(world):
    attacker, agents = fresh_ip(), [enrol(world.fleet), enrol(world.fleet)]
    for agent in agents:
        report(agent, brute_force(attacker))
    return attacker, agents


def listed_once(world, attacker):
    soon(lambda: attacker in world.intel.blocklist())
    world.settle()
    found = world.intel.lookup(attacker)
    assert (found["reputation"], found["sightings"]) == (20, 2)


def test_two_agents_list_an_attacker_and_the_stream_shows_both(world):
    with world.fleet.stream() as stream:
        attacker, agents = attack(world)
        for agent in agents:
            frame = stream.next("threats_reported", agentId=agent.id)
            assert frame.data == {
                "agentId": agent.id,
                "hostname": agent.hostname,
                "count": 1,
                "maxSeverity": "high",
            }
    listed_once(world, attacker)


def test_reports_made_while_nats_is_down_arrive_once_even_if_it_is_wiped(make_world):
    world = make_world()
    before, _ = attack(world)
    with world.fleet.stream(types="threats_reported") as stream:
        world.bus.stop()
        attacker, agents = attack(world)
        assert world.fleet.get("/ready")["unpublished"] > 0
        world.bus.start(wipe=True)
        frames = stream.until("threats_reported", agentId=agents[1].id)
        assert [frame.data["agentId"] for frame in frames[-2:]] == [each.id for each in agents]
    listed_once(world, attacker)
    listed_once(world, before)
    soon(lambda: world.fleet.get("/ready")["unpublished"] == 0)


def test_a_session_works_everywhere_at_once_until_it_signs_out(world):
    for _ in range(5):
        user = sign_up(world)
        fleet, intel = world.fleet.using(user.token), world.intel.using(user.token)
        assert fleet.get("/api/agents") == []
        assert intel.get("/api/audit-log") == []
    with fleet.stream() as stream:
        user.account.post("/api/auth/logout")
        user.account.refused(401, "GET", "/api/auth/me")
        stream.next("END")
    fleet.refused(401, "GET", "/api/events/stream")
    soon(lambda: intel.refused(401, "GET", "/api/audit-log"))


def test_each_service_serves_from_what_it_has_with_the_others_and_nats_down(make_world):
    world = make_world()
    key = world.key("admin")
    world.settle()
    world.stop()
    world.bus.stop()
    fleet, intel = world.start("fleet").using(key), world.start("intel").using(key)
    assert report(enrol(fleet), brute_force(fresh_ip()))["received"] == 1
    assert submit(intel, threat())["new"] == 1
    assert intel.get("/ready")["bus"] == "disconnected"


def test_a_follower_whose_position_was_pruned_swaps_in_a_snapshot(make_world):
    world = make_world("account", "fleet")
    doomed = world.account.post("/api/keys", {"name": "doomed", "role": "viewer"})
    world.fleet.using(doomed["key"]).get("/api/agents")
    world.stop("fleet")
    world.account.delete(f"/api/keys/{doomed['id']}")
    keys = [world.key("viewer", org_id=f"org-{number % 3}") for number in range(210)]
    world.sql("account", "DELETE FROM log")
    world.bus.start(wipe=True)
    fleet = world.start("fleet")
    soon(lambda: fleet.using(doomed["key"]).refused(401, "GET", "/api/agents"))
    for key in keys:
        fleet.using(key).get("/api/agents")


def test_followers_agree_with_an_owner_that_was_restored_and_has_passed_their_position(make_world):
    world = make_world("account", "fleet")
    tables = ["log", "log_head", "relay", "credentials"]
    for table in tables:
        world.sql("account", f"CREATE TABLE backup_{table} AS TABLE {table}")
    lost = world.key("viewer")
    world.fleet.using(lost).get("/api/agents")
    world.stop("account")
    for table in tables:
        world.sql("account", f"DELETE FROM {table}; INSERT INTO {table} TABLE backup_{table}")
    world.start("account")
    keys = [world.key("viewer") for _ in range(3)]
    soon(lambda: world.fleet.using(lost).refused(401, "GET", "/api/agents"))
    for key in keys:
        world.fleet.using(key).get("/api/agents")


def test_an_intel_that_was_away_too_long_takes_what_is_left_and_says_what_it_missed(make_world):
    world = make_world()
    world.stop("intel")
    pruned, _ = attack(world)
    world.sql("fleet", "DELETE FROM log")
    kept, _ = attack(world)
    world.bus.start(wipe=True)
    world.start("intel")
    listed_once(world, kept)
    assert world.intel.lookup(pruned)["status"] == "unknown"
    followers = {each["owner"]: each for each in world.intel.get("/ready")["followers"]}
    assert followers["fleet"]["missedUntil"]
    assert followers["account"]["missedUntil"] is None


def test_two_workers_apply_each_event_once(make_world):
    world = make_world()
    world.start("intel")
    attacker, agent = fresh_ip(), enrol(world.fleet)
    for _ in range(40):
        report(agent, brute_force(attacker))
    world.settle()
    assert world.intel.lookup(attacker)["sightings"] == 40

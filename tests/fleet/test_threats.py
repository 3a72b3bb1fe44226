import threading
from functools import partial

from tests.support import backends
from tests.support.api import soon
from tests.support.samples import (
    ago,
    brute_force,
    enrol,
    fresh_hash,
    fresh_ip,
    report,
    sign_up,
    together,
)
from tests.support.world import new_world


def ids(rows):
    return [row["id"] for row in rows]


def test_hostile_details_are_repaired_or_cut_and_the_summary_works(fleet):
    agent, attacker = enrol(fleet), fresh_ip()
    details = [
        {"ip": attacker, "user": "ro\x00ot"},
        {"srcIp": attacker, "log": "x" * 99_000},
        {"ip": 5},
    ]
    answer = report(agent, *(brute_force(None, details=each) for each in details))
    assert (answer["received"], len(answer["warnings"])) == (3, 1)
    _, cut, repaired = (row["details"] for row in fleet.get("/api/threats"))
    assert (repaired["user"], cut["truncated"], cut["srcIp"]) == ("ro\ufffdot", True, attacker)
    summary = fleet.get("/api/threats/summary")
    assert summary["bySeverity"] == {"low": 0, "medium": 0, "high": 3, "critical": 0}
    assert summary["topSourceIps"] == [{"ip": attacker, "count": 2}]


def test_the_summary_follows_each_filter_of_the_list(world, fleet):
    one, other = enrol(fleet), enrol(fleet)
    first, second = "203.0.113.1", "198.51.100.1"
    report(one, brute_force(first), brute_force(first), brute_force(second, severity="low"))
    report(other, brute_force(second, type="web_attack"), brute_force(None, type="web_attack"))
    report(one, brute_force(first, timestamp=ago(world, days=2)))
    for query, total, attackers in [
        ({"severity": "high"}, 4, [(first, 2), (second, 1)]),
        ({"type": "web_attack"}, 2, [(second, 1)]),
        ({"agentId": one.id}, 3, [(first, 2), (second, 1)]),
        ({"indicator": "198.51.100.0/24"}, 2, [(second, 2)]),
        ({"indicator": first, "period": "7d"}, 3, [(first, 3)]),
        ({"severity": "low", "agentId": other.id}, 0, []),
    ]:
        summary = fleet.get("/api/threats/summary", **query)
        assert summary["total"] == sum(summary["byType"].values()) == total
        assert sum(each["count"] for each in summary["topAgents"]) == total
        assert [(each["ip"], each["count"]) for each in summary["topSourceIps"]] == attackers


def test_a_filtered_summary_counts_only_the_organisations_own_events(world, fleet):
    report(enrol(fleet), brute_force(fresh_ip()))
    stranger = world.fleet.using(sign_up(world).token)
    query = {"severity": "high"}
    totals = [each.get("/api/threats/summary", **query)["total"] for each in (fleet, stranger)]
    assert totals == [1, 0]


def test_events_are_found_by_agent_time_and_any_spelling_of_an_indicator(world, fleet):
    one, other, digest = enrol(fleet), enrol(fleet), "a" + fresh_hash()[1:]
    details = {"domain": "Seen.Example", "fileHash": digest.upper()}
    (old,) = report(one, brute_force(None, details=details, timestamp=ago(world, days=2)))[
        "eventIds"
    ]
    (new,) = report(other, brute_force(fresh_ip(), timestamp=ago(world, days=-9)))["eventIds"]
    for query in [
        {"indicator": "seen[.]example"},
        {"indicator": digest},
        {"agentId": one.id},
        {"until": ago(world, days=1)},
    ]:
        assert ids(fleet.get("/api/threats", **query)) == [old]
    assert ids(fleet.get("/api/threats", since=ago(world, days=1), until=ago(world, days=-1))) == [
        new
    ]
    fleet.refused(400, "GET", "/api/threats", indicator="nonsense")


def test_a_siem_gets_every_event_once_under_concurrent_and_late_writers(world, fleet):
    done, seen = threading.Event(), []

    def write(agent):
        late = [brute_force(fresh_ip(), timestamp=ago(world, days=days)) for days in (0, 30, 5)]
        return [each for _ in range(15) for each in report(agent, *late)["eventIds"]]

    def write_all():
        try:
            return together(*(partial(write, enrol(fleet)) for _ in range(4)))
        finally:
            done.set()

    def read():
        page = {"nextCursor": None}
        while True:
            was_done = done.is_set()
            page = fleet.get("/api/threats/feed", cursor=page["nextCursor"], limit=7)
            seen.extend(ids(page["events"]))
            if was_done and not page["hasMore"]:
                return page["nextCursor"]

    written, cursor = together(write_all, read)
    assert len(seen) == 180
    for own in written:
        assert [each for each in seen if each in own] == own
    assert fleet.get("/api/threats/feed", cursor=cursor)["events"] == []
    fleet.refused(410, "GET", "/api/threats/feed", cursor="9" + cursor)


def test_a_batch_that_meets_a_database_outage_is_503_and_then_stored_once(tmp_path):
    with (
        backends.postgres() as cluster,
        new_world(cluster, tmp_path, "fleet", with_bus=True) as world,
    ):
        agent = enrol(world.fleet)
        sender, batch = (
            agent.api.with_headers(Idempotency_Key="batch-1"),
            {"events": [brute_force(fresh_ip())]},
        )
        path = f"{agent.path}/events"
        with world.fleet.stream() as stream:
            cluster.stop()
            sender.refused(503, "POST", path, batch)
            cluster.start()
            assert soon(lambda: sender.post(path, batch)) == sender.post(path, batch)
            agent.api.post(f"{agent.path}/heartbeat")
            assert [frame.name for frame in stream.until("agent_online")] == [
                "threats_reported",
                "agent_online",
            ]
        assert world.fleet.total("/api/threats") == 1


def test_the_siem_feed_passes_over_events_that_have_aged_out(world, fleet):
    agent = enrol(fleet)
    sent = [report(agent, brute_force(fresh_ip()))["eventIds"][0] for _ in range(8)]
    world.sql("fleet", "DELETE FROM threats WHERE id = ANY(%s)", sent[:6])
    assert ids(fleet.get("/api/threats/feed", limit=2)["events"]) == sent[6:]


def test_numbers_count_against_the_limit_at_their_stored_size(fleet):
    report(enrol(fleet), brute_force(None, details={"x": [1e308] * 9000}))
    assert len(fleet.send("GET", "/api/threats").content) < 66_000

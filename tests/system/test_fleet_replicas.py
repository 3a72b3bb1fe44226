"""Two fleet replicas of two workers each, on one database and one bus."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support.api import soon, soon_passes
from tests.support.samples import brute_force, enrol, fresh, fresh_ip, report, together
from tests.support.serving import serving, worker_of
from tests.support.world import new_world

pytestmark = pytest.mark.slow
SETTINGS = {"requests_per_minute": 100_000, "MANAGER_HEARTBEAT_TIMEOUT_MS": 500}


@pytest.fixture(scope="module")
def deployment(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    with new_world(cluster, folder, "fleet", with_bus=True, **SETTINGS) as world:
        world.stop("fleet")
        yield world


@pytest.fixture(scope="module")
def replicas(deployment, tmp_path_factory):
    with (
        serving(deployment, "fleet", tmp_path_factory.mktemp("first"), workers=2) as first,
        serving(deployment, "fleet", tmp_path_factory.mktemp("second"), workers=2) as second,
    ):
        yield [first.api, second.api]


@pytest.fixture
def streams(replicas):
    """One on each of the four workers."""
    by_worker = {}

    def reaches_another_worker(replica):
        with ExitStack() as attempt:
            stream = attempt.enter_context(replica.stream())
            assert worker_of(stream.response) not in by_worker
            by_worker[worker_of(stream.response)] = stream
            kept.enter_context(attempt.pop_all())

    with ExitStack() as kept:
        for replica in replicas * 2:
            soon_passes(partial(reaches_another_worker, replica), 90)
        yield list(by_worker.values())


def publish(replica):
    rules = [{"type": "block_ip"}]
    return replica.post("/api/policy", {"name": fresh(), "rules": rules})["version"]


def until_now(replica, streams):
    """What each stream has received, up to a policy that marks the end."""
    mark = publish(replica)
    return [stream.until("policy_created", version=mark)[:-1] for stream in streams]


def versions(frames):
    return [frame.data["version"] for frame in frames if frame.name == "policy_created"]


def test_an_event_sent_to_one_replica_reaches_every_worker_once(replicas, streams):
    agents = [enrol(replica) for replica in replicas]
    for agent in agents:
        report(agent, brute_force(fresh_ip()))
    for frames in until_now(replicas[0], streams):
        reporters = [frame.data["agentId"] for frame in frames if frame.name == "threats_reported"]
        assert reporters == [agent.id for agent in agents]


def test_each_change_of_liveness_is_announced_once(replicas, streams):
    agents = [enrol(replicas[0]) for _ in range(5)]
    for _ in range(2):
        for agent in agents:
            beat = ("POST", f"{agent.path}/heartbeat", {})
            callers = [replica.using(agent.agentKey) for replica in replicas * 2]
            together(*(partial(caller.envelope, *beat) for caller in callers))
        soon(lambda: all(replicas[1].get(each.path)["status"] == "offline" for each in agents))
    for frames in until_now(replicas[0], streams):
        for agent in agents:
            names = [
                frame.name
                for frame in frames
                if frame.name in ("agent_online", "agent_offline")
                and frame.data["agentId"] == agent.id
            ]
            # On a busy machine an agent may also go stale before its first heartbeat, or between
            # those of one round.
            names = names[names[0] == "agent_offline" :]
            assert names == ["agent_online", "agent_offline"] * max(2, len(names) // 2)


def test_concurrent_policies_get_consecutive_versions_and_are_announced_in_order(replicas, streams):
    latest = int(publish(replicas[0]).removeprefix("v"))
    made = together(*(partial(publish, replica) for replica in replicas * 25))
    expected = [f"v{latest + step}" for step in range(1, 51)]
    assert sorted(made) == sorted(expected)
    for frames in until_now(replicas[1], streams):
        assert versions(frames)[-51:] == [f"v{latest}", *expected]


@pytest.mark.parametrize("bus_restarts", [False, True], ids=["steady bus", "bus restart"])
def test_a_client_that_is_cut_off_again_and_again_sees_every_event_once_and_in_order(
    deployment, replicas, streams, bus_restarts
):
    # A worker that is behind would start a new client at an earlier test's events.
    until_now(replicas[0], streams)
    made, seen, last_id = [], [], None
    # Too few to keep up, so that each visit has events to replay and a backlog builds up.
    visits = zip(range(24), itertools.cycle(replicas), itertools.cycle([0, 1, 4]))
    with ThreadPoolExecutor(2) as writers, ExitStack() as afterwards:
        afterwards.callback(deployment.bus.start)
        for visit, replica, wanted in visits:
            if bus_restarts and visit == 8:
                deployment.bus.stop()
            if bus_restarts and visit == 16:
                deployment.bus.start()
            with replica.stream(last_id, types="policy_created") as stream:
                made += [writers.submit(publish, each) for each in replicas]
                taken = [stream.next("policy_created") for _ in range(wanted)]
            seen += taken
            last_id = taken[-1].id if taken else stream.connected["lastEventId"]
    expected = sorted((future.result() for future in made), key=lambda version: int(version[1:]))
    with replicas[0].stream(last_id) as stream:
        rest, *unbroken = until_now(replicas[1], [stream, *streams])
    assert versions(seen + rest) == expected
    for frames in unbroken:
        assert versions(frames) == expected

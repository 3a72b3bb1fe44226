import asyncio
import gc
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import httpx
import psycopg
import pytest

from tests.support.api import soon
from tests.support.samples import ago, brute_force, enrol, fresh, fresh_ip, report, submit, threat
from vedette_fleet.delivery.stream import store
from vedette_fleet.delivery.stream.hub import Hub
from vedette_fleet.delivery.stream.reader import Reader
from vedette_fleet.records.agents import store as agent_store
from vedette_runtime.concurrency import yielding
from vedette_runtime.events import relay
from vedette_schema.fleet import AgentRetagged

STREAM = "/api/events/stream"


def publish(fleet, **fields):
    return fleet.post("/api/policy", {"name": fresh(), "rules": []} | fields)["id"]


def test_a_replay_is_in_order_filtered_and_joins_the_live_events(fleet):
    agent = enrol(fleet)
    with fleet.stream() as stream:
        start = stream.connected["lastEventId"]
    missed = [publish(fleet), report(agent, brute_force(fresh_ip())), publish(fleet)][::2]
    with fleet.stream(last_id=start, types="policy_created,agent_offline") as stream:
        live = publish(fleet)
        frames = stream.until("policy_created", policyId=live)
    assert [frame.data["policyId"] for frame in frames] == [*missed, live]
    assert [frame.id for frame in frames] == sorted({frame.id for frame in frames})


def test_a_block_reaches_another_workers_stream_without_a_pause_or_a_poll(make_world, monkeypatch):
    async def only_at_the_start(hub):
        return await read_log(hub) if hub._position is None else False

    read_log = Hub._read_log
    monkeypatch.setattr(Hub, "_read_log", only_at_the_start)
    monkeypatch.setattr(relay, "_GATHER_SECONDS", 3600)
    world = make_world("fleet", with_bus=True)
    other = world.start("fleet")
    soon(lambda: world.workers["fleet"][1].runtime.bus.state == "connected")
    with other.stream(types="block_created") as stream:
        for address in (fresh_ip(), fresh_ip(), fresh_ip()):
            world.fleet.post("/api/blocks", {"value": address, "reason": "a test"})
            assert len(stream.until("block_created", value=address)) == 1


def test_an_id_that_cannot_be_replayed_brings_resync(make_world):
    world = make_world("fleet", with_bus=True)
    publish(world.fleet)
    world.clock.advance(hours=25)
    for last_id in (0, 999, "nonsense"):
        with world.fleet.stream(last_id=last_id) as stream:
            assert len(stream.until("resync")) == 1
            stream.next("policy_created", policyId=publish(world.fleet))


def test_an_agent_hears_only_of_policies_for_its_present_tags(fleet):
    agent = enrol(fleet, tags=["web"])
    with agent.api.stream(types="policy_created") as stream:
        publish(fleet, tags=["db"])
        fleet.patch(agent.path, {"tags": ["db"]})
        publish(fleet, tags=["web"])
        wanted = publish(fleet, tags=["db"])
        assert stream.next("policy_created").data["policyId"] == wanted
        fleet.delete(agent.path)
        stream.next("END")


def test_streams_get_keepalives_are_capped_and_leave_nothing_behind_when_dropped(make_world):
    world = make_world("fleet", keepalive_seconds=0.2, max_streams_per_credential=100)
    fleet, hub = world.fleet, world.runtime("fleet").part(Hub)
    with ExitStack() as stack:
        pool = httpx.Client(base_url=fleet.client.base_url, trust_env=False)
        many = replace(fleet, client=stack.enter_context(pool))
        streams = [stack.enter_context(many.stream(comments=True)) for _ in range(100)]
        assert "limit of 100" in fleet.refused(429, "GET", STREAM)["error"]
        streams[0].next(": keepalive")
        assert len(hub) == 100
    soon(lambda: len(hub) == 0)


def test_meeting_a_member_of_an_active_campaign_is_announced(world, fleet):
    name, active, dormant = fresh("Campaign"), f"{fresh()}.example", fresh_ip()
    submit(world.intel, threat(active, "domain", metadata={"campaign": name}))
    submit(
        world.intel, threat(dormant, metadata={"campaign": fresh()}, timestamp=ago(world, days=8))
    )
    world.settle()
    agent = enrol(fleet)
    with fleet.stream(types="campaign_match") as stream:
        report(agent, brute_force(None, details={"destinationIp": dormant}))
        report(agent, brute_force(None, details={"domain": active.upper()}))
        assert stream.next("campaign_match").data == {
            "agentId": agent.id,
            "hostname": agent.hostname,
            "value": active,
            "campaignId": world.intel.lookup(active)["campaigns"][0],
            "campaignName": name,
        }


def test_a_quiet_stream_resumes_after_more_than_a_day(make_world):
    world = make_world("fleet")
    agent = enrol(world.fleet)
    publish(world.fleet, org_id="another")
    world.clock.advance(hours=25)
    with agent.api.stream(last_id=0, types="POLICY_CREATED") as stream:
        assert len(stream.until("policy_created", policyId=publish(world.fleet))) == 1
    world.fleet.refused(400, "GET", STREAM, types="nonsense")


def test_nothing_holds_on_to_a_stream_that_has_ended(fleet):
    agent = enrol(fleet)

    def readers():
        gc.collect()
        return [r for r in gc.get_objects() if type(r) is Reader and r.key.id == agent.id]

    with agent.api.stream():
        assert len(readers()) == 1
    soon(lambda: not readers())


def test_an_event_for_one_does_not_overtake_one_that_goes_to_all_in_turns(make_world, monkeypatch):
    fleet = make_world("fleet", with_bus=True).fleet
    agents = [enrol(fleet) for _ in range(6)]
    with ExitStack() as stack:
        streams = [stack.enter_context(agent.api.stream()) for agent in agents]
        # So slow that the reading of the log, once a second, finds NATS's event half sent.
        monkeypatch.setattr(yielding, "_CHUNK", 1)
        monkeypatch.setattr(yielding, "give_way", partial(asyncio.sleep, 0.3))
        publish(fleet)
        for agent in agents:
            fleet.patch(agent.path, {"tags": ["db"]})
        for stream in streams:
            assert "policy_created" in [frame.name for frame in stream.until(AgentRetagged.NAME)]


def test_a_key_that_is_revoked_while_it_connects_keeps_no_stream(make_world, monkeypatch):
    world = make_world("account", "fleet")
    key = world.account.post("/api/keys", {"name": "leaving", "role": "viewer"})
    world.settle()
    directory = world.runtime("fleet").directory
    authenticate = directory.authenticate

    def revoke():
        before = directory.revision
        world.account.delete(f"/api/keys/{key['id']}")
        soon(lambda: directory.revision > before)

    async def then_revoked(token):
        caller = await authenticate(token)
        await asyncio.to_thread(revoke)
        return caller

    monkeypatch.setattr(directory, "authenticate", then_revoked)
    with world.fleet.client.stream(
        "GET", STREAM, headers=world.fleet.using(key["key"]).headers
    ) as answer:
        assert answer.status_code == 401


def test_a_recheck_that_fails_is_tried_again(make_world, monkeypatch):
    world = make_world("fleet")
    agent, hub = enrol(world.fleet), world.runtime("fleet").part(Hub)

    async def fail_once(reader):
        if await world.runtime("fleet").db.value("SELECT count(*) = 0 FROM agents"):
            monkeypatch.undo()
            raise RuntimeError("unforeseen")

    with agent.api.stream() as stream:
        monkeypatch.setattr(hub, "_verify", fail_once)
        world.fleet.delete(agent.path)
        stream.next("END")


def test_an_agent_that_is_retagged_while_it_connects_gets_its_new_tags(make_world, monkeypatch):
    fleet = make_world("fleet", with_bus=True).fleet
    agent, read = enrol(fleet, tags=["web"]), agent_store.get

    def retag():
        with fleet.stream() as onlooker:
            fleet.patch(agent.path, {"tags": ["db"]})
            onlooker.next(AgentRetagged.NAME)

    async def then_retagged(db, agent_id):
        monkeypatch.undo()
        before = await read(db, agent_id)
        await asyncio.to_thread(retag)
        return before

    monkeypatch.setattr(agent_store, "get", then_retagged)
    with agent.api.stream(types="policy_created") as stream:
        publish(fleet, tags=["web"])
        wanted = publish(fleet, tags=["db"])
        assert stream.next("policy_created").data["policyId"] == wanted


@pytest.mark.parametrize("query", ["last_time", "missed"])
def test_hanging_up_during_a_query_costs_no_database_connection(world, fleet, monkeypatch, query):
    hub, real, pids = world.runtime("fleet").part(Hub), getattr(store, query), []
    with fleet.stream() as stream:
        start = stream.connected["lastEventId"]
        stream.next("policy_created", policyId=publish(fleet))

    async def blocked(db, *arguments):
        async with db.transaction() as tx:
            pids.append(await tx.value("SELECT pg_backend_pid()"))
            await tx.value("SELECT pg_advisory_xact_lock(7)")
        return await real(db, *arguments)

    monkeypatch.setattr(store, query, blocked)
    sessions = "SELECT state FROM pg_stat_activity WHERE pid = %s"
    headers = {"authorization": f"Bearer {fleet.token}", "last-event-id": start}
    with psycopg.connect(world.databases["fleet"]) as blocker:
        blocker.execute("SELECT pg_advisory_xact_lock(7)")
        with fleet.client.stream("GET", STREAM, headers=headers):
            soon(lambda: pids and world.sql("fleet", sessions, pids[0]) == [("active",)])
        soon(lambda: len(hub) == 0)
    soon(lambda: world.sql("fleet", sessions, pids[0]) == [("idle",)], 5)

"""Events are stored in partitions by their time of receipt."""

from datetime import timedelta

import psycopg
import pytest

from tests.support.api import soon
from tests.support.partitions import advance_to_a_new_partition, holders, partitions
from tests.support.rows import rows_read
from tests.support.samples import brute_force, enrol, fresh, fresh_ip, report, together
from vedette_fleet.records.threats import store as threats

FIRST, DEFAULT = "threats_first", "threats_default"
TABLE = ("fleet", "threats")
# Agents are silent while these tests let months pass.
PATIENT = {"offline_days": 1000}


def send(agent, count=1, **fields):
    return report(agent, *(brute_force(fresh_ip(), **fields) for _ in range(count)))["eventIds"]


def listed(api):
    found = sorted(each["id"] for each in api.get("/api/threats"))
    return api.total("/api/threats") == len(found) and found


def test_an_event_is_stored_once_whichever_partition_has_it(make_world):
    world = make_world("fleet", **PATIENT)
    agent = enrol(world.fleet)
    old = send(agent, eventId="old")
    second = advance_to_a_new_partition(world, *TABLE, days=31)
    assert send(agent, eventId="old") == old
    answers = together(*[lambda: send(agent, 2, eventId="new")] * 4)
    (new,) = {each for answer in answers for each in answer}
    assert holders(world, *TABLE) == {FIRST: 1, second: 1}
    assert [each["id"] for each in world.fleet.get("/api/threats/feed")["events"]] == [*old, new]


def test_a_repeat_waits_for_a_copy_that_is_on_its_way_into_another_partition(make_world):
    world = make_world("fleet", **PATIENT)
    agent = enrol(world.fleet)
    advance_to_a_new_partition(world, *TABLE, days=29)
    waiting = """SELECT count(*) FROM pg_stat_activity
                 WHERE datname = current_database() AND wait_event_type = 'Lock'"""

    def repeat():
        soon(lambda: world.sql("fleet", waiting) == [(1,)])
        world.clock.advance(days=2)
        return send(agent, eventId="twice")

    def let_go():
        soon(lambda: world.sql("fleet", waiting) == [(2,)])
        holder.rollback()

    with psycopg.connect(world.databases["fleet"]) as holder:
        holder.execute("SELECT FROM fleet.receipt_head FOR UPDATE")  # holds up a batch's commit
        first, second, _ = together(lambda: send(agent, eventId="twice"), repeat, let_go)
    assert first == second
    assert holders(world, *TABLE) == {FIRST: 1}


def test_with_slack_events_go_with_their_partition_and_leave_every_count(make_world):
    world = make_world("fleet", event_days=12, retention_slack_days=40, **PATIENT)
    ours, theirs = enrol(world.fleet), enrol(world.fleet, org_id=fresh("org"))
    world.clock.advance(days=20)
    send(ours, 3), send(theirs, 2)
    advance_to_a_new_partition(world, *TABLE, days=15)
    late = send(ours)
    assert world.fleet.get("/api/threats/summary", period="30d")["total"] == 6

    world.clock.advance(days=8)
    soon(lambda: listed(world.fleet) == late)
    assert world.sql("fleet", f"SELECT to_regclass('{FIRST}'), to_regclass('threats_expired')") == [
        (None, None)
    ]
    assert world.fleet.get("/api/threats/summary", period="30d")["total"] == 1


def test_without_slack_an_event_does_not_wait_for_its_partition(make_world):
    world = make_world("fleet", **PATIENT)
    agent = enrol(world.fleet)
    send(agent)
    world.clock.advance(days=1)
    later = send(agent)
    world.clock.advance(days=89, minutes=1)
    soon(lambda: listed(world.fleet) == later)
    assert holders(world, *TABLE) == {FIRST: 1}


def test_no_write_fails_or_waits_while_a_backup_keeps_partitions_from_being_made(make_world):
    world = make_world("fleet", **PATIENT)
    agent = enrol(world.fleet)
    tried = "SELECT ran_at FROM jobs WHERE name = 'partition threats' AND ran_at >= %s"
    with psycopg.connect(world.databases["fleet"]) as backup:
        backup.execute("LOCK fleet.threats IN ACCESS SHARE MODE")
        later = world.clock.now() + timedelta(days=200)
        world.clock.advance(days=200)
        stray = send(agent, eventId="stray")
        soon(lambda: world.sql("fleet", tried, later))
        assert partitions(world, *TABLE) == {FIRST, DEFAULT}
    new = advance_to_a_new_partition(world, *TABLE, minutes=1)
    assert send(agent, eventId="stray") == stray
    send(agent)
    assert holders(world, *TABLE) == {DEFAULT: 1, new: 1}
    soon(lambda: FIRST not in partitions(world, *TABLE))

    world.clock.step(days=-400)
    send(agent)
    assert len(listed(world.fleet)) == 3


def test_erasing_an_organisation_spares_the_others_in_every_partition(make_world, org):
    world = make_world("fleet", **PATIENT)
    erased, spared = enrol(world.fleet, org_id=org), enrol(world.fleet)
    send(erased)
    left = send(spared)
    advance_to_a_new_partition(world, *TABLE, days=31)
    left += send(spared)  # at the place in this partition that an erased event has in the other
    send(erased)
    assert world.fleet.send("DELETE", f"/api/orgs/{org}/data", confirm=org).is_success
    assert listed(world.fleet) == left


@pytest.mark.slow
def test_looking_for_a_repeat_does_not_read_the_agents_other_events(make_world):
    world = make_world("fleet")
    agent = enrol(world.fleet)

    async def look(tx):
        return await threats.claim_event_ids(tx, agent.id, ["a", "b"])

    async def look_after_a_flood(tx):
        for _ in range(12):  # so that a plan for the empty partitions is kept
            await look(tx)
        await tx.execute(
            """INSERT INTO threats (id, org_id, agent_id, hostname, type, severity, details,
                   timestamp, received_at, event_id)
               SELECT prefix || n, 'default', %(agent)s, 'h', 't', 'low', '{}', now(), now(), n
               FROM generate_series(1, 1000) n, unnest('{a,z}'::text[]) prefix""",
            agent=agent.id,
        )
        return await look(tx)

    assert rows_read(world, *TABLE, look_after_a_flood) == ({}, 0)

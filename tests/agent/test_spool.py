import sqlite3
from contextlib import closing

import pytest

from vedette_agent.link.spool import Spool
from vedette_client import ApiError
from vedette_schema.fleet import AgentEvent


def events(count):
    return [AgentEvent("brute_force", "low", {}, event_id=str(n)) for n in range(count)]


def delivered(spool, refusing=None):
    sent = []

    def send(batch):
        if refusing in batch:
            raise ApiError(400, "invalid", "no")
        sent.extend(batch)

    spool.deliver(send)
    return sent


@pytest.mark.parametrize("status", [None, 401, 429, 503])
def test_events_outlast_a_failure_and_a_restart_with_their_ids(state, status):
    def fail(_):
        raise ApiError(status, "away", "not now")

    with closing(Spool(state)) as spool:
        spool.add(events(600))
        with pytest.raises(ApiError):
            spool.deliver(fail)
    with closing(Spool(state)) as spool:
        assert delivered(spool) == events(600)
        assert delivered(spool) == []


def test_a_refused_event_is_set_aside(state):
    good = events(9)
    with closing(Spool(state)) as spool:
        spool.add(good)
        bad = good.pop(3)
        assert delivered(spool, refusing=bad) == good
        assert delivered(spool) == []


def test_a_full_spool_keeps_the_newest(state):
    with closing(Spool(state, capacity=3)) as spool:
        spool.add(events(5))
        assert delivered(spool) == events(5)[2:]


@pytest.mark.parametrize(
    "damage", [lambda _: b"rubbish" * 999, lambda old: old[:4096] + b"\xff" * 9999]
)
def test_a_damaged_spool_is_set_aside_and_begun_again(state, health, damage):
    with closing(Spool(state)) as spool:
        spool.add(events(600))
    file = state.folder / "spool.db"
    file.write_bytes(damage(file.read_bytes()))
    with closing(Spool(state)) as spool:
        spool.add(events(2))
        assert delivered(spool) == events(2)
        spool.add(events(3))
    with closing(Spool(state)) as spool:
        assert delivered(spool) == events(3)
    (problem,) = health.problems("state").values()
    assert problem.startswith("spool.db was damaged")


def test_a_damaged_event_does_not_hold_up_the_others(state):
    with closing(Spool(state)) as spool:
        spool.add(events(3))
        with closing(sqlite3.connect(state.folder / "spool.db")) as db, db:
            db.execute("UPDATE waiting SET event = 'rubbish' WHERE id = 1")
        assert delivered(spool) == events(3)[1:]

from contextlib import closing

import pytest

from vedette_agent.spool import Spool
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
def test_events_outlast_a_failure_and_a_restart_with_their_ids(tmp_path, status):
    def fail(_):
        raise ApiError(status, "away", "not now")

    with closing(Spool(tmp_path / "spool")) as spool:
        spool.add(events(600))
        with pytest.raises(ApiError):
            spool.deliver(fail)
    with closing(Spool(tmp_path / "spool")) as spool:
        assert delivered(spool) == events(600)
        assert delivered(spool) == []


def test_a_refused_event_is_set_aside(tmp_path):
    good = events(9)
    with closing(Spool(tmp_path / "spool")) as spool:
        spool.add(good)
        bad = good.pop(3)
        assert delivered(spool, refusing=bad) == good
        assert delivered(spool) == []


def test_a_full_spool_keeps_the_newest(tmp_path):
    with closing(Spool(tmp_path / "spool", capacity=3)) as spool:
        spool.add(events(5))
        assert delivered(spool) == events(5)[2:]

"""The agent acts at once on rare events, and in batches on frequent ones."""

import os
import select
from contextlib import closing
from types import SimpleNamespace

import pytest

from vedette_agent import pace
from vedette_agent.logs.arrivals import Arrivals
from vedette_agent.logs.file import LogFile


def test_a_burst_does_not_wait_and_a_flood_keeps_to_the_interval(monkeypatch):
    waits, clock = [], SimpleNamespace(start=1000)
    clock.monotonic, clock.sleep = lambda: clock.start + sum(waits), waits.append
    monkeypatch.setattr(pace, "time", clock)
    turns = pace.Pace(0.25, burst=3)
    for rounds in (1, 2):
        for _ in range(3 + 5):
            turns.wait()
        assert waits == [0.25] * 5 * rounds
        clock.start += 3600


@pytest.fixture
def wakes(monkeypatch):
    """Whether a wait for these sources ends because of one of them."""
    real, found = select.poll, []

    def poll():
        poller = real()

        def noting(milliseconds):
            found.append(poller.poll(milliseconds))
            return found[-1]

        return SimpleNamespace(register=poller.register, poll=noting)

    monkeypatch.setattr("vedette_agent.logs.arrivals.select", SimpleNamespace(poll=poll, POLLIN=1))
    with closing(Arrivals()) as arrivals:
        yield lambda *sources: arrivals.wait(sources, 0) or bool(found[-1])


def test_a_write_to_a_log_ends_the_wait_also_after_rotation(tmp_path, wakes):
    (path := tmp_path / "auth.log").write_text("old\n")
    with closing(LogFile(path, None)) as log:
        for _ in range(2):
            log.read()
            wakes(log)
            (tmp_path / "other.log").write_text("line\n")
            assert not wakes(log)
            with path.open("a") as file:
                file.write("line\n")
            assert (wakes(log), wakes(log)) == (True, False)
            log.read()
            path.rename(tmp_path / "auth.log.1")
            path.write_text("new\n")


def test_so_does_a_write_to_a_pipe(wakes):
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "wb", buffering=0) as pipe:
        assert not wakes(SimpleNamespace(pipe=reading))
        pipe.write(b"line\n")
        assert wakes(SimpleNamespace(pipe=reading))

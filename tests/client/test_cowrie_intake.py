import gzip
import time

import pytest

from tests.client.cowrie_logs import append, visit
from vedette_client.cowrie.intake import Intake
from vedette_client.cowrie.state import open_state


@pytest.fixture
def log(tmp_path):
    return tmp_path / "cowrie.json"


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def take(log, tmp_path, warnings):
    """One whole run. Gives the name and number of interactions of each new report."""

    def take(*paths, dated_before=0):
        with open_state(tmp_path / "state.db") as state:
            Intake(state, warnings.append, following=False).read(paths or [log])
            state.finish_sessions(read_before=0, dated_before=dated_before)
            taken = list(state.pending())
            for pending in taken:
                state.remove(pending)
        return sorted((pending.session, len(pending.report.interactions)) for pending in taken)

    return take


def rename(log, number):
    log.rename(f"{log}.{number}")


def copy_and_truncate(log, number):
    log.with_name(f"{log.name}-{number}").write_bytes(log.read_bytes())
    log.write_bytes(b"")


def compress_and_leave_a_hole(log, number):
    log.with_name(f"{log.name}.{number}.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.write_bytes(bytes(1_500_000))


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, compress_and_leave_a_hole])
def test_two_rotations_between_runs_lose_and_repeat_nothing(take, log, warnings, rotate):
    append(log, visit("a") + visit("b")[:1])
    assert take() == [("a", 2)]

    append(log, visit("b")[1:2])
    rotate(log, 1)
    append(log, visit("b")[2:] + visit("c"))
    rotate(log, 2)
    append(log, visit("d"))

    assert take() == [("b", 2), ("c", 2), ("d", 2)]
    assert take() == warnings == []


def test_copies_from_before_the_first_run_are_read_only_when_named(take, log):
    old = log.with_name("cowrie.json.1")
    append(old, visit("old"))
    append(log, visit("new"))

    assert take() == [("new", 2)]
    assert take(old) == [("old", 2)]


def test_a_file_that_begins_like_another_is_read_whole_and_repeats_nothing(take, log):
    append(log, visit("a") + visit("c"))
    take()

    log.write_bytes(b"".join(visit("a") + visit("b") + visit("c")))

    assert take() == [("b", 2)]


def test_a_log_may_be_cut_at_any_byte(take, log, warnings):
    append(log, visit("a"))
    taken = []
    for byte in b"".join(visit("b")[2:]):
        append(log, [bytes([byte])])
        if byte in b"e}\n":
            taken += take()

    assert (taken, warnings) == ([("a", 2), ("b", 1)], [])


def test_bad_lines_are_named_and_passed_over(take, log, warnings):
    bad = [b"\xff\n", b"[]\n", b"{}\n", b"[" * 2_000_000 + b"\n"]
    append(log, visit("a")[:2] + bad + visit("a")[2:])

    assert take() == [("a", 2)]
    assert [warning.split(":")[1] for warning in warnings] == ["3", "4", "5", "6"]


def test_a_session_may_cross_files_given_in_any_order(take, tmp_path):
    append(tmp_path / "monday", visit("a")[:2])
    append(tmp_path / "tuesday", visit("a")[2:])

    assert take(tmp_path / "tuesday", tmp_path / "monday") == [("a", 2)]


def test_a_silent_session_is_sent_and_only_its_later_actions_follow(take, log):
    append(log, visit("a")[:2] + visit("b")[:3])
    assert take() == []
    assert take(dated_before=time.time()) == [("a", 1), ("b", 2)]

    append(log, visit("a")[2:] + visit("b")[3:])

    assert take() == [("a", 1)]

"""Following logs: whole lines, rotation, restarts and several logs at once."""

import os
import shutil
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.support.api import soon
from vedette_agent.blocking.protection import Protection
from vedette_agent.logs.file import LogFile
from vedette_agent.logs.pipe import Pipe
from vedette_agent.logs.watcher import Watcher


def drain(log):
    texts = []
    while (messages := log.read()) is not None:
        texts += [each.text for each in messages]
    return texts


def add(path, content):
    with path.open("ab") as file:
        file.write(content)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "auth.log").write_text("history\n")
    return tmp_path / "auth.log"


PIECES = [b"o", b"ne\r\n" + b"x" * 9000, b"tail\ntwo\n" + b"\0" * 50_000, b"three\nunfinished"]


def test_a_files_lines_are_whole_and_an_overlong_one_is_dropped(path):
    add(path, b"begun before")
    with closing(LogFile(path, None)) as log:
        found = drain(log)
        for piece in [b" the start\n", *PIECES]:
            add(path, piece)
            found += drain(log)
    assert found == ["one", "two", "three"]


def test_so_are_a_pipes():
    reading, writing = os.pipe()
    pipe, found = Pipe(reading), []
    for piece in PIECES:
        os.write(writing, piece)
        found += pipe.read()
    os.close(writing)
    with pytest.raises(BrokenPipeError):
        pipe.read()
    os.close(reading)
    assert found == ["one", "two", "three"]


def test_the_old_file_is_read_until_its_successor_is_in_use(path):
    with closing(LogFile(path, None)) as log:
        drain(log)
        old = path.rename(path.with_name("auth.log.1"))
        path.touch()
        assert drain(log) == []
        add(old, b"late\n")
        add(path, b"the new file\n")
        assert drain(log) == ["late", "the new file"]
        path.write_text("cut, and already longer than before\n")
        assert drain(log) == ["cut, and already longer than before"]


def keep(path):
    pass


def rename(path):
    path.rename(path.with_name("auth.log-20260307"))


def copy_and_truncate(path):
    shutil.copy(path, path.with_name("auth.log.1"))
    os.truncate(path, 0)


def truncate_under_the_writer(path):
    size = path.stat().st_size
    copy_and_truncate(path)
    os.truncate(path, size)


@pytest.mark.parametrize("rotate", [keep, rename, copy_and_truncate, truncate_under_the_writer])
@pytest.mark.parametrize("restart", [True, False])
def test_each_line_is_read_once_through_rotation_and_a_restart(path, rotate, restart):
    with closing(LogFile(path, None)) as first:
        drain(first)
        add(path, b"one\n")
        assert drain(first) == ["one"]
        add(path, b"two\n")
        rotate(path)
        add(path, b"three\n")
        with closing(LogFile(path, first.position) if restart else first) as log:
            assert drain(log) == ["two", "three"]


def test_a_backlog_with_no_times_is_spread_over_the_time_in_which_it_came(path):
    with closing(LogFile(path, None)) as log:
        drain(log)
    add(path, b"line\n" * 4)
    now = path.stat().st_mtime
    with closing(LogFile(path, replace(log.position, read_at=now - 4000))) as log:
        log.read()
        assert [round(now - each.at) for each in log.read()] == [3000, 2000, 1000, 0]


def watch(state, health, *paths):
    events = []
    watcher = Watcher(state, health, Protection(state, set, []), events.extend)
    watcher.follow(list(paths), with_journal=False)
    watcher.step()
    return watcher, events


def failure(port):
    return f"Failed password for root from 203.0.113.5 port {port} ssh2\n".encode()


def test_every_log_is_read_and_what_two_of_them_carry_counts_once(state, health, path):
    other = path.with_name("syslog")
    watcher, events = watch(state, health, path, other, path)
    assert watcher.status() == (False, f"Cannot read {other}: No such file or directory")
    add(path, failure(1) * 2 + failure(2))
    add(other, failure(1) * 2 + failure(3))
    soon(lambda: not watcher.step() and watcher.status() == (True, None))
    assert len({each.event_id for each in events}) == len(events) == 4


def test_lines_that_a_crash_has_read_again_keep_their_ids(state, health, path):
    watcher, before = watch(state, health, path)
    positions = (state.folder / "positions.json").read_bytes()
    add(path, failure(1) * 2)
    watcher.step()
    (state.folder / "positions.json").write_bytes(positions)
    watcher, after = watch(state, health, path)
    watcher.step()
    assert len(before) == 2
    assert [each.event_id for each in after] == [each.event_id for each in before]


def test_an_agent_with_no_log_says_so(state, health):
    watching, why = watch(state, health)[0].status()
    assert (watching, "--log" in why) == (False, True)

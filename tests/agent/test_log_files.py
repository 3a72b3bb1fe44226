"""Following logs: whole lines, rotation, restarts and several logs at once."""

import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.agent.log_lines import ATTACKER, FORMATS, MAIL, SHOP, Request, shop_failure, ssh_failure
from tests.support.api import soon
from vedette_agent.logs import discovery, followed, journal
from vedette_agent.logs.file import LogFile
from vedette_agent.logs.pipe import Pipe
from vedette_agent.logs.watcher import Watcher


def drain(log):
    texts = []
    while (messages := log.read()) is not None:
        texts += [each.text for each in messages if each.text]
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
        found += filter(None, pipe.read())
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


@pytest.fixture
def watch(state, health, monkeypatch):
    """Starts a watcher that searches at every step, and sees none of this machine's own logs."""
    monkeypatch.setattr("vedette_agent.logs.watcher.SEARCH_SECONDS", 0)
    monkeypatch.setattr(journal, "is_running", lambda: False)
    root, matches = state.folder, discovery.matches
    monkeypatch.setattr(
        discovery,
        "matches",
        lambda pattern, known: matches(pattern.replace("/var/log", f"{root}/var/log"), known),
    )
    watchers = []

    def start(*paths, **options):
        events = []
        watcher = Watcher(
            state, health, lambda found: events.extend(each.event for each in found), **options
        )
        watchers.append(watcher)
        watcher.follow(list(paths), with_journal=False)
        settle(watcher)
        return watcher, events

    yield start
    for watcher in watchers:
        watcher.close()


def settle(watcher):
    while watcher.step():
        pass


def shown(watcher):
    return {Path(each.name).name: (each.kind, each.read, each.matched) for each in watcher.logs()}


def failure(port):
    return f"Failed password for root from 203.0.113.5 port {port} ssh2\n".encode()


def test_every_log_is_read_and_what_two_of_them_carry_counts_once(watch, path):
    other = path.with_name("syslog")
    watcher, events = watch(path, other, path)
    assert watcher.status() == (False, f"Cannot read {other}: No such file or directory")
    add(path, failure(1) * 2 + failure(2))
    add(other, failure(1) * 2 + failure(3))
    soon(lambda: not watcher.step() and watcher.status() == (True, None))
    assert len({each.event_id for each in events}) == len(events) == 4


def test_lines_that_a_crash_has_read_again_keep_their_ids(watch, state, path):
    watcher, before = watch(path)
    positions = (state.folder / "positions.json").read_bytes()
    add(path, failure(1) * 2)
    watcher.step()
    (state.folder / "positions.json").write_bytes(positions)
    watcher, after = watch(path)
    watcher.step()
    assert len(before) == 2
    assert [each.event_id for each in after] == [each.event_id for each in before]


def test_an_agent_with_no_log_says_so(watch):
    watching, why = watch()[0].status()
    assert (watching, "--log" in why) == (False, True)


PROBE = Request("/.env", 404)
SSHD = "Mar  7 13:06:56 web sshd[12]: " + failure(1).decode()
NGINX_ERROR = (
    '2026/03/07 13:06:56 [error] 12#12: *3 user "alice": password mismatch, client: 203.0.113.7, '
    'server: , request: "GET /p/ HTTP/1.1", host: "example.com"'
)
APACHE_ERROR = (
    "[Sat Mar 07 13:06:56.697886 2026] [auth_basic:error] [pid 21:tid 49] "
    "[client 203.0.113.8:51226] AH01618: user bob not found: /p/"
)
USUAL_FILES = {
    "auth.log": ("syslog", SSHD.strip()),
    "mail.log": ("syslog", MAIL["postfix"](0, "alice")),
    "dovecot.log": ("syslog", MAIL["dovecot"](0, "bob")),
    "nginx/access.log": ("web-access", FORMATS["combined"](PROBE, 0)),
    "nginx/error.log": ("nginx-error", NGINX_ERROR),
    "httpd/error_log": ("apache-error", APACHE_ERROR),
    "caddy/site.log": ("caddy-json", FORMATS["caddy"](PROBE, 60)),
    "traefik/requests.json": ("traefik-json", FORMATS["traefik-json"](PROBE, 120)),
    "traefik/common.log": ("traefik-common", FORMATS["traefik-common"](PROBE, 180)),
}


def test_with_no_log_named_the_usual_files_are_found_and_recognised(watch, tmp_path):
    watcher, events = watch()
    for name, (_, line) in USUAL_FILES.items():
        path = tmp_path / "var/log" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(line + "\n")
    settle(watcher)
    assert shown(watcher) == {
        Path(name).name: (kind, 1, 1) for name, (kind, _) in USUAL_FILES.items()
    }
    assert (len(events), watcher.status()) == (len(USUAL_FILES), (True, None))


def test_lines_that_a_client_writes_into_traefiks_common_log_frame_nobody(watch, path):
    line = FORMATS["traefik-common"]
    path.write_text(line(Request("/"), 0) + "\n")
    watcher, events = watch(path)
    for second in range(1, 6):
        framing = PROBE._replace(address="198.51.100.1")
        forged = [form(framing, second) for form in FORMATS.values()]
        forged.append(ssh_failure(second, framing.address))
        add(path, "\n".join([line(PROBE, second), *forged, ""]).encode())
        settle(watcher)
    assert [each.details["sourceIp"] for each in events] == [ATTACKER] * 5


def test_a_write_that_is_seen_half_done_frames_nobody(watch, path):
    line = FORMATS["traefik-common"]
    path.write_text(line(Request("/"), 0) + "\n")
    watcher, events = watch(path)
    padding = 4096 - path.stat().st_size - len(line(Request("/"), 1)) - 1
    add(path, f"{line(Request('/' + 'a' * padding), 1)}\n".encode())
    assert path.stat().st_size == 4096
    settle(watcher)
    for second, address in enumerate(["198.51.100.1", ATTACKER], 2):
        add(path, f"{line(PROBE._replace(address=address), second)}\n".encode())
        settle(watcher)
    assert [each.details["sourceIp"] for each in events] == [ATTACKER]


def test_a_file_whose_name_is_not_text_is_passed_over(watch, tmp_path):
    watcher, events = watch(tmp_path / "*.log")
    add(tmp_path / os.fsdecode(b"caf\xe9.log"), failure(1))
    add(tmp_path / "café.log", failure(2))
    settle(watcher)
    assert (list(shown(watcher)), len(events)) == (["café.log"], 1)


def test_a_kind_comes_from_the_lines_and_not_from_the_name(watch, path):
    path.write_text(FORMATS["caddy"](PROBE, 0) + "\n")
    watcher, events = watch(path)
    assert (shown(watcher), events) == ({"auth.log": ("caddy-json", 0, 0)}, [])
    add(path, f"{FORMATS['caddy'](PROBE, 1)}\n{FORMATS['caddy'](Request('/'), 2)}\n".encode())
    settle(watcher)
    assert shown(watcher) == {"auth.log": ("caddy-json", 2, 1)}
    assert [(each.type, each.details["sourceIp"]) for each in events] == [("web_attack", ATTACKER)]


def test_a_glob_reads_an_old_file_from_its_end_and_a_later_one_from_its_start(watch, tmp_path):
    add(tmp_path / "old.log", failure(1))
    watcher, events = watch(tmp_path / "**/*.log")
    add(tmp_path / "old.log", failure(2))
    (tmp_path / "site").mkdir()
    add(tmp_path / "site/new.log", failure(3) + failure(4))
    (tmp_path / "link.log").symlink_to("old.log")
    settle(watcher)
    assert shown(watcher) == {"old.log": ("sshd", 1, 1), "new.log": ("sshd", 2, 2)}
    assert len(events) == 3


@pytest.mark.parametrize(
    "rotated",
    ["auth.log.1", "auth.log-20260307", "auth.1.log", "auth-2026-03-07T13-06-56.000.log"],
)
def test_a_glob_does_not_read_a_rotated_file_again(watch, path, rotated):
    watcher, events = watch(path.with_name("auth*"))
    add(path, failure(1))
    settle(watcher)
    path.rename(path.with_name(rotated))
    path.with_name("auth.log.2.gz").touch()
    add(path, failure(2))
    settle(watcher)
    assert (shown(watcher), len(events)) == ({"auth.log": ("sshd", 2, 2)}, 2)


def test_a_glob_follows_a_file_for_each_day_and_lets_a_deleted_one_go(watch, tmp_path, monkeypatch):
    monkeypatch.setattr(followed, "MISSING_SECONDS", 0)
    watcher, events = watch(tmp_path / "*.log")
    assert watcher.status() == (
        False,
        f"It finds no log at {tmp_path}/*.log. Name one with --log.",
    )
    for day in (7, 8):
        add(tmp_path / f"ssh-2026-03-0{day}.log", failure(day))
        settle(watcher)
    (tmp_path / "ssh-2026-03-07.log").unlink()
    soon(lambda: not watcher.step() and list(shown(watcher)) == ["ssh-2026-03-08.log"])
    assert (len(events), watcher.status()) == (2, (True, None))


def test_an_own_parser_names_its_files_and_a_bad_one_is_reported(watch, health, tmp_path):
    (tmp_path / "shop.toml").write_text(f'files = ["{tmp_path}/shop/*.log"]\n{SHOP}')
    (tmp_path / "bad.toml").write_text("service =")
    watcher, events = watch(parsers=tmp_path)
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/app.log").write_text(f"{shop_failure(0)}\n{SSHD}")
    settle(watcher)
    assert shown(watcher) == {"app.log": ("shop", 2, 1)}
    assert [each.details["service"] for each in events] == ["shop"]
    [problem] = health.all_problems()
    assert problem.startswith(f"The parser {tmp_path}/bad.toml is not used")


@pytest.fixture
def to_journal(watch, monkeypatch):
    """Stands in for journalctl's output. tests/system/test_protecting_hosts.py has the real one."""
    reading, writing = os.pipe()
    monkeypatch.setattr(journal, "is_running", lambda: True)
    monkeypatch.setattr(journal.Journal, "_follow", lambda _: (None, Pipe(reading)))
    monkeypatch.setattr(journal.Journal, "close", lambda _: None)
    monkeypatch.setattr(followed, "JOURNAL_LAG_SECONDS", 0)

    def write(text, uid, command):
        entry = {"__CURSOR": text, "__REALTIME_TIMESTAMP": "1772888816000000", "_UID": str(uid)}
        entry |= {"SYSLOG_IDENTIFIER": "sshd", "MESSAGE": text}
        os.write(writing, json.dumps(entry | ({"_COMM": command} if command else {})).encode())
        os.write(writing, b"\n")

    yield write
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize(
    ("uid", "command", "count"),
    [
        (0, "sshd", 1),
        (0, "sshd-session", 1),
        (0, None, 0),
        (0, "logger", 0),
        (65534, "logger", 0),
        (65534, "sshd", 0),
        (65534, None, 0),
    ],
)
def test_only_sshd_speaks_for_sshd_in_the_journal_and_its_copy_in_a_file(
    watch, to_journal, tmp_path, uid, command, count
):
    watcher, events = watch()
    (tmp_path / "var/log").mkdir(parents=True)
    (tmp_path / "var/log/auth.log").write_text(SSHD)
    to_journal(failure(1).decode().strip(), uid, command)
    settle(watcher)
    assert [read for _, read, _ in shown(watcher).values()] == [1, 1]
    assert len(events) == count


def test_a_forger_gains_nothing_by_making_the_files_copy_differ(watch, to_journal, tmp_path):
    watcher, events = watch()
    (tmp_path / "var/log").mkdir(parents=True)
    (tmp_path / "var/log/auth.log").write_text(SSHD + SSHD.replace("113.5", "113.6"))
    to_journal(SSHD.strip(), 65534, "logger")
    settle(watcher)
    assert [each.details["sourceIp"] for each in events] == ["203.0.113.6"]

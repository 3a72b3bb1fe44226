from contextlib import closing

import pytest

from vedette_agent.logs import Tail, batches
from vedette_agent.sshd import Parser

HEAD = "Mar  7 13:06:56 web sshd[12]: "
FAILED = "Failed password for root from 203.0.113.5 port 22 ssh2"
FRAMED = "Failed password for root from 198.51.100.1 port 22 ssh2"


def blamed(*lines):
    parser = Parser()
    return [failure.address for line in lines for failure in parser.failures(line)]


@pytest.mark.parametrize("head", [HEAD, "2026-03-07T12:00:00.1+00:00 web sshd-session[3]: "])
def test_each_attempt_counts(head):
    repeated = f"{head}message repeated 2 times: [ {FAILED}]"
    assert blamed(head + FAILED, repeated) == ["203.0.113.5"] * 3


@pytest.mark.parametrize("user", ["", "x from 198.51.100.1 port 22 ssh2", HEAD + FRAMED + "]"])
def test_a_user_name_frames_nobody(user):
    assert blamed(
        f"{HEAD}Invalid user {user} from 203.0.113.5 port 9",
        f"{HEAD}Failed password for invalid user {user} from 203.0.113.5 port 9 ssh2",
        f"{HEAD}Connection closed by invalid user {user} 203.0.113.6 port 9 [preauth]",
    ) == ["203.0.113.5", "203.0.113.6"]


@pytest.mark.parametrize(
    "line",
    [
        f"{HEAD}Accepted password for root from 203.0.113.5 port 22 ssh2",
        f"{HEAD}Received disconnect from 203.0.113.5 port 9:11: {HEAD}{FRAMED}",
        f"{HEAD}Failed publickey for a from 203.0.113.5 port 9 ssh2: RSA-CERT ID {FRAMED}",
        f"Mar  7 13:06:56 web sudo: {HEAD}{FRAMED}",
        f"{HEAD}Failed password for root from host.example port 22 ssh2",
    ],
)
def test_other_lines_blame_nobody(line):
    assert blamed(line) == []


def test_hanging_up_after_a_failure_is_no_further_attempt():
    closed = f"{HEAD}Connection closed by authenticating user root 203.0.113.5 port 22 [preauth]"
    assert blamed(HEAD + FAILED, closed) == ["203.0.113.5"]


def test_lines_are_whole_and_an_overlong_one_is_dropped():
    chunks = [b"o", b"ne\r\n" + b"x" * 9000, b"tail\ntwo\nunfinished"]
    assert [line for batch in batches(chunks) for line in batch] == ["one", "two"]


def test_a_file_is_followed_through_renaming_and_truncation(tmp_path):
    path = tmp_path / "auth.log"
    path.write_text("history\n")
    with closing(Tail(path)) as tail:
        old = path.rename(tmp_path / "auth.log.1")
        assert tail.read() == b""
        path.touch()
        assert tail.read() == b""
        old.write_text("history\nlate\n")
        path.write_text("the new file\n")
        assert tail.read() + tail.read() == b"late\nthe new file\n"
        path.write_text("cut\n")
        assert tail.read() == b"cut\n"

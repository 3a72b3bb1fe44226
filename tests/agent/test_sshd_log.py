import json
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.agent.log_lines import LIBRARY
from vedette_agent.logs.analysis import Analysis
from vedette_agent.logs.reader import Reader
from vedette_agent.logs.source import lines, message

CASES = Path(__file__).with_name("sshd")
HEAD = "Mar  7 13:06:56 web sshd[12]: "
FROM = "from 203.0.113.5 port 22"
FAILED = f"Failed password for root {FROM} ssh2"
FRAMED = "Failed password for root from 198.51.100.1 port 22 ssh2"
NOW = datetime(2026, 3, 8, tzinfo=UTC).timestamp()


def attempts(*texts):
    messages = [message("", line, NOW) for line in texts]
    return Analysis([]).read(Reader("", LIBRARY, is_named=True), messages, NOW)[1]


def blamed(*texts):
    return [each.details["sourceIp"] for each in attempts(*texts) if each.type == "brute_force"]


@pytest.mark.parametrize(
    "case", [*map(json.loads, (CASES / "expected.jsonl").read_text().splitlines())], ids=str
)
def test_the_sample_logs(case):
    found = lines((CASES / case["file"]).read_bytes(), 0)
    assert Counter(blamed(*(line for _, line in found))) == case["failures"]


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "head",
    [
        HEAD,
        "Mar 07 13:06:56.000000 web sshd-session[3]: ",
        "2026-03-07T12:06:56.0+00:00 web sshd-session[3]: ",
        "2026-03-07T07:06:56-0500 web sshd[3]: ",
        "Mar  7 13:06:56 web auth.info sshd[3]: ",
        "Mar  7 13:06:56 sshd.pam[3]: ",
        "Sat Mar  7 13:06:56 2026 authpriv.info sshd[3]: ",
        "Mar  7 13:06:56 <auth.info> web /usr/sbin/sshd: ",
        "Mar  7 13:06:56 web sshd[3]: [ID 800047 auth.info] ",
        "<38>Mar  7 13:06:56 2001:db8::1 sshd[3]: ",
        "<38>1 2026-03-07T12:06:56Z web sshd 3 - - ",
    ],
)
def test_each_loggers_lines_count_and_bear_their_own_time(in_berlin, head):
    repeated = f"{head}message repeated 2 times: [ {FAILED}]"
    assert blamed(head + FAILED, repeated) == ["203.0.113.5"] * 3
    at = message("", head + FAILED, NOW).at
    assert datetime.fromtimestamp(at, UTC).isoformat() == "2026-03-07T12:06:56+00:00"


@pytest.mark.parametrize(
    ("stamp", "now", "meant"),
    [
        ("Dec 31 23:59:59", "2027-01-01T00:00:05+01:00", "2026-12-31T23:59:59+01:00"),
        ("Jan  1 00:00:02", "2026-12-31T23:59:59+01:00", "2026-12-31T23:59:59+01:00"),
        ("Mar  4 10:00:00", "2026-12-29T00:00:00+01:00", "2026-03-04T10:00:00+01:00"),
        ("Feb 29 10:00:00", "2029-01-02T00:00:00+01:00", "2028-02-29T10:00:00+01:00"),
        ("Oct 25 02:30:00", "2026-10-25T02:30:01+02:00", "2026-10-25T02:30:00+02:00"),
        ("Oct 25 02:30:00", "2026-10-25T02:30:01+01:00", "2026-10-25T02:30:00+01:00"),
        ("Mär  4 10:00:00", "2026-03-04T10:00:09+01:00", "2026-03-04T10:00:09+01:00"),
    ],
)
def test_a_time_with_no_year_or_zone_is_the_latest_that_it_can_be(in_berlin, stamp, now, meant):
    now, meant = (datetime.fromisoformat(each).timestamp() for each in (now, meant))
    found = message("", f"{stamp} web sshd[1]: {FAILED}", now)
    assert (found.at, found.text) == (meant, FAILED)


PAM = "error: PAM: Authentication failure for illegal user x from 203.0.113.5"
INTERACTIVE = f"Failed keyboard-interactive/pam for invalid user x {FROM} ssh2"
TOO_MANY = f"error: maximum authentication attempts exceeded for root {FROM} ssh2 [preauth]"
CLOSED = "Connection closed by authenticating user root 203.0.113.5 port 22 [preauth]"
CONNECTIONS = {
    "passwords, then hanging up": (2, FAILED, FAILED, CLOSED),
    "passwords, then cut off": (2, FAILED, FAILED, TOO_MANY),
    "keys, then hanging up": (1, f"Failed publickey for root {FROM} ssh2: RSA SHA256:x", CLOSED),
    "the same port again": (2, CLOSED, CLOSED),
    "an unknown user's passwords": (
        2,
        f"Invalid user x {FROM}",
        f"Failed none for invalid user x {FROM} ssh2",
        *[f"Failed password for invalid user x {FROM} ssh2"] * 2,
        "Disconnected from invalid user x 203.0.113.5 port 22 [preauth]",
    ),
    "an unknown user's prompts": (3, f"Invalid user x {FROM}", *[PAM, INTERACTIVE] * 3),
    "prompts, the later ones told twice": (3, PAM, PAM, PAM, INTERACTIVE, TOO_MANY),
    "prompts, with UseDNS": (1, PAM.replace("203.0.113.5", "host.example"), CLOSED),
    "a user that AllowUsers refuses": (
        1,
        "User root from 203.0.113.5 not allowed because not listed in AllowUsers",
        f"Failed password for invalid user root {FROM} ssh2",
    ),
    "7.2, passwords off": (
        1,
        "Invalid user x from 203.0.113.5",
        "Connection closed by 203.0.113.5 port 22 [preauth]",
    ),
    "6.7, cut off": (
        1,
        f"Disconnecting: Too many authentication failures for root {FROM} ssh2 [preauth]",
    ),
    "3.8": (
        1,
        "Illegal user x from ::ffff:203.0.113.5",
        "Failed password for illegal user x from ::ffff:203.0.113.5 port 22",
    ),
    "cut off twice": (
        1,
        TOO_MANY,
        f"Disconnecting: Too many authentication failures for root {FROM} ssh2",
    ),
    "sshd -E": (1, PAM.removeprefix("error: ")),
    "FreeBSD": (1, "error: PAM: authentication error for root from 203.0.113.5"),
    "9.8": (1, FAILED, CLOSED, "srclimit_penalise: ipv4: new 203.0.113.5/32 deferred penalty"),
}


@pytest.mark.parametrize("name", CONNECTIONS)
@pytest.mark.parametrize("head", [HEAD, ""])
def test_each_attempt_of_a_connection_counts_once(name, head):
    count, *messages = CONNECTIONS[name]
    assert blamed(*(head + each for each in messages)) == ["203.0.113.5"] * count


@pytest.mark.parametrize("user", ["", "x from 198.51.100.1 port 22 ssh2", HEAD + FRAMED + "]"])
def test_a_user_name_frames_nobody(user):
    assert blamed(
        f"{HEAD}Invalid user {user} from 203.0.113.5 port 9",
        f"{HEAD}Failed password for invalid user {user} from 203.0.113.5 port 9 ssh2",
        f"{HEAD}Connection closed by invalid user {user} 203.0.113.6 port 9 [preauth]",
        f"{HEAD}Invalid user {user} from 203.0.113.7",
        f"{HEAD}error: PAM: Authentication failure for illegal user {user} from 203.0.113.8",
    ) == [f"203.0.113.{n}" for n in (5, 6, 7, 8)]


@pytest.mark.parametrize("kept", [221, 500])
@pytest.mark.parametrize(
    "tail", [" 198.51.100.1 port 1", " from 198.51.100.1 port 1 ssh2 [preauth]"]
)
def test_nor_does_one_that_makes_the_logger_cut_off_the_real_address(kept, tail):
    for start in (
        "Connection closed by invalid user ",
        "error: maximum authentication attempts exceeded for invalid user ",
    ):
        escaped = ("\\\\303" * 100)[: kept - len(start) - len(tail)]
        assert blamed(HEAD + start + escaped + tail) == []


def test_each_connection_from_one_port_counts():
    assert len(blamed(*(f"{HEAD.replace('12', str(pid))}{TOO_MANY}" for pid in range(3)))) == 3


def test_a_success_names_its_user_and_a_certificate_vouches_for_nobody_else():
    forged = "ID x from 198.51.100.1 port 1 ssh2: (serial 0)"
    found = attempts(f"{HEAD}Accepted publickey for alice {FROM} ssh2: RSA-CERT {forged}")
    assert [(each.type, each.details) for each in found] == [
        ("sign_in", {"clientIp": "203.0.113.5", "service": "ssh", "user": "alice"})
    ]


@pytest.mark.parametrize(
    "line",
    [
        f"{HEAD}Partial publickey for root {FROM} ssh2: RSA SHA256:x",
        f"{HEAD}Connection closed by 203.0.113.5 port 22 [preauth]",
        f"{HEAD}Received disconnect from 203.0.113.5 port 9:11: {HEAD}{FRAMED}",
        f"{HEAD}Failed publickey for a from 203.0.113.5 port 9 ssh2: RSA-CERT ID {FRAMED}",
        f"Mar  7 13:06:56 web sudo: {HEAD}{FRAMED}",
        f"Mar  7 13:06:56 web sudo: sshd[1]: {FRAMED}",
        f"Mar  7 13:06:56 sudo: sshd[1]: {FRAMED}",
        f"{HEAD}Failed password for root from 198.51.0.0/16 port 22 ssh2",
        f"{HEAD}Failed password for root from host.example port 22 ssh2",
    ],
)
def test_other_lines_are_no_attempts(line):
    assert attempts(line) == []

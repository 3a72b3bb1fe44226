"""Small logs in Cowrie's format."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2024, 3, 7, 12, tzinfo=UTC)


def line(kind, session="s1", second=0, **fields):
    event = {
        "eventid": f"cowrie.{kind}",
        "session": session,
        "timestamp": (START + timedelta(seconds=second)).isoformat(),
        "src_ip": "192.0.2.10",
        "sensor": "trap-1",
    }
    return json.dumps(event | fields).encode() + b"\n"


def visit(session, **fields):
    """The four lines of a session whose one command names it."""
    return [
        line("session.connect", session, 0, **fields),
        line("login.success", session, 1, username="root", password="toor", **fields),
        line("command.input", session, 2, input=f"echo {session}", **fields),
        line("session.closed", session, 3, **fields),
    ]


def append(path, lines):
    with path.open("ab") as file:
        file.writelines(lines)

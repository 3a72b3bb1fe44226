"""Failed and successful sign-ins in sshd's messages.

The client chooses the user name, which may look like the rest of a line. So every pattern for a
failure spans the whole message, and takes the address from sshd's own last words. That rules out
`Failed publickey`, which ends in a certificate's id, and `Disconnecting authenticating user`,
which may quote the client. Their connections are counted by the messages around them.
"""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from vedette_agent.logs.source import Message
from vedette_schema import ip

MAX_REPEATS = 1000
MAX_CONNECTIONS = 10_000

_Kind = Literal["accepted", "unwelcome", "password", "pam", "interactive", "cut off", "left"]
_REPEATED = re.compile(r"message repeated (?P<times>[0-9]{1,9}) times: \[ (?P<text>.*?) ?\]")
_USER = r"(?:(?:invalid|illegal) user )?(?P<user>.*)"
_ADDRESS = r"(?P<address>[0-9A-Fa-f:.]{2,45})(?:%[\w.-]{1,15})?"
_PEER = rf"{_ADDRESS} port (?P<port>\d{{1,5}})"
_FROM = rf"{_USER} from {_PEER}(?: ssh2?)?"
_PATTERNS: list[tuple[_Kind, str]] = [
    ("password", rf"Failed password for {_FROM}"),
    ("interactive", rf"Failed (?:keyboard-interactive(?:/\w+)?|challenge-response) for {_FROM}"),
    (
        "pam",
        r"PAM: (?:[Aa]uthentication (?:failure|error|failed)|Permission denied"
        r"|User not known to the underlying authentication module)"
        rf" for {_USER} from {_ADDRESS}",
    ),
    (
        "unwelcome",
        rf"(?:Invalid|Illegal) user (?P<user>.*) from {_ADDRESS}(?: port (?P<port>\d{{1,5}}))?",
    ),
    # This and "Accepted" are logged only for real accounts, so no client chose the name.
    ("unwelcome", rf"User (?P<user>.+?) from {_ADDRESS} not allowed because .*"),
    ("cut off", rf"maximum authentication attempts exceeded for {_FROM}"),
    ("cut off", rf"Disconnecting: Too many authentication failures for {_FROM}"),
    (
        "left",
        r"(?:Connection (?:closed|reset) by|Disconnected from) (?:invalid|authenticating) user "
        rf"(?P<user>.*) {_PEER}",
    ),
    ("accepted", rf"Accepted \S+ for (?P<user>.+?) from {_PEER}(?: ssh2?(?:: .*)?)?"),
]
# sshd names the level of an error in syslog, but not in a file of its own.
_MESSAGES = [
    (kind, re.compile(rf"(?:error: )?{pattern}(?: \[preauth\])?")) for kind, pattern in _PATTERNS
]


class Attempt(NamedTuple):
    address: str
    user: str
    succeeded: bool
    port: str | None


@dataclass
class _Connection:
    """sshd may tell of one attempt in several messages. This remembers which were counted."""

    port: str | None
    counted: bool = False
    first_try_counted: bool = False  # by an "Invalid user" line, before the try itself is logged
    logged_by_pam: bool = False  # the same try may be logged again as keyboard-interactive

    def is_new_failure(self, kind: _Kind) -> bool:
        if kind in ("unwelcome", "cut off", "left"):
            # These count only if nothing else did, as when password sign-in is turned off.
            is_new = not self.counted
            self.first_try_counted |= is_new and kind == "unwelcome"
        else:
            is_new = not self.first_try_counted and not (
                kind == "interactive" and self.logged_by_pam
            )
            self.first_try_counted, self.logged_by_pam = False, kind == "pam"
        self.counted = True
        return is_new


class Parser:
    def __init__(self) -> None:
        # Each under its process and under its port, as some messages give only one of the two.
        self._connections: dict[tuple[str, str, str | None], _Connection] = {}

    def attempts(self, message: Message) -> list[Attempt]:
        """One for each attempt that the message is the first to tell of."""
        text, times = message.text, 1
        if repeated := _REPEATED.fullmatch(text):
            text, times = repeated["text"], min(int(repeated["times"]), MAX_REPEATS)
        for kind, pattern in _MESSAGES:
            if found := pattern.fullmatch(text):
                address, user = ip.normalise(found["address"]), found["user"]
                if not address or _may_be_cut(user):
                    return []
                port = found.groupdict().get("port")
                attempt = Attempt(address, user, kind == "accepted", port)
                return [attempt for _ in range(times) if self._is_new(kind, message.pid, attempt)]
        return []

    def _is_new(self, kind: _Kind, pid: str, attempt: Attempt) -> bool:
        by_process, port = (attempt.address, "pid", pid), attempt.port
        connection = self._connections.pop((attempt.address, "port", port), None)
        of_process = self._connections.pop(by_process, None)
        if connection is None and of_process and (not port or of_process.port in (None, port)):
            connection = of_process
        if connection is None or kind == "unwelcome":  # that is a connection's first message
            connection = _Connection(port)
        connection.port = port or connection.port
        if kind not in ("accepted", "left"):
            self._connections[by_process] = connection
            if connection.port and kind != "cut off":  # the port is free for another now
                self._connections[attempt.address, "port", connection.port] = connection
            while len(self._connections) > 2 * MAX_CONNECTIONS:
                del self._connections[next(iter(self._connections))]
        return kind == "accepted" or connection.is_new_failure(kind)


def _may_be_cut(user: str) -> bool:
    """Whether a name is long enough to have pushed sshd's own last words off the message.

    sshd logs 100 bytes of a name, but an escaped byte takes five, and loggers cut long messages.
    """
    return len(user) > (40 if "\\" in user else 100)

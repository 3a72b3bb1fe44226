"""Failed sign-ins in sshd's log.

The client chooses the user name, which may look like the rest of a line. So every pattern spans
the whole line, and only messages that end in sshd's own words are read. That rules out `Failed
publickey`, which ends in a certificate's id, and `Disconnecting`, which may quote the client.
"""

import re
from dataclasses import dataclass

from vedette_schema import ip

MAX_REPEATS = 1000
MAX_CONNECTIONS = 10_000

_TIME = r"(?:\S+ +\d{1,2} \d\d:\d\d:[\d.]+|\d{4}-\d\d-\d\dT\S+)"
_LINE = re.compile(rf"{_TIME} +\S+ sshd(?:-session|-auth)?\[\d+\]: (?P<message>.*)")
_REPEATED = re.compile(r"message repeated (?P<times>[0-9]{1,9}) times: \[ (?P<message>.*?) ?\]")
_PEER = r"(?P<address>\S+) port (?P<port>\d+)"
_FAILED = re.compile(
    r"Failed (?:password|keyboard-interactive(?:/\w+)?) for (?:invalid user )?"
    rf"(?P<user>.*) from {_PEER} ssh2"
)
_GAVE_UP = re.compile(
    r"(?:Connection (?:closed|reset) by|Disconnected from) (?:invalid|authenticating) user "
    rf"(?P<user>.*) {_PEER} \[preauth\]"
)


@dataclass(frozen=True)
class Failure:
    address: str
    user: str


class Parser:
    def __init__(self) -> None:
        self._counted: dict[tuple[str, str], None] = {}

    def failures(self, line: str) -> list[Failure]:
        """One for each failed attempt that the line stands for."""
        if not (logged := _LINE.fullmatch(line)):
            return []
        message, times = logged["message"], 1
        if repeated := _REPEATED.fullmatch(message):
            message, times = repeated["message"], min(int(repeated["times"]), MAX_REPEATS)
        if found := _FAILED.fullmatch(message):
            self._counted[found["address"], found["port"]] = None
            if len(self._counted) > MAX_CONNECTIONS:
                del self._counted[next(iter(self._counted))]
        elif found := _GAVE_UP.fullmatch(message):
            # The only trace where passwords are off, but no further attempt where they are on.
            if (connection := (found["address"], found["port"])) in self._counted:
                del self._counted[connection]
                return []
        else:
            return []
        address = ip.normalise(found["address"])
        return [Failure(address, found["user"][:100])] * times if address else []

"""The lines of auditd's log, in its raw and its enriched format."""

import re
from collections import defaultdict
from typing import NamedTuple

_HEAD = re.compile(
    r"(?P<node>node=\S+ )?type=(?P<type>\S+) "
    r"msg=audit\((?P<at>\d{1,10}\.\d{3}):(?P<serial>\d+)\): ?",
    re.ASCII,
)
# The enriched fields follow a group separator, and a program's own are within msg='…'.
_FIELD = re.compile(r"""(?<![^ '\x1d])([\w\[\]-]++)=(?:"([^"]*+)"|([^ '\x1d]*+))""")
_ARGUMENT = re.compile(r"a(\d{1,7})(?:\[\d+\])?", re.ASCII)
_HEX = re.compile(r"(?:[0-9A-F]{2})++")
# These are quoted, or else in hexadecimal because they hold a space, a quote or a rare character.
_ENCODED = {"exe", "comm", "cwd", "name", "proctitle", "key", "cmd", "acct"}


class Line(NamedTuple):
    """The lines of one event share `event`. Values are bytes, as a split may cut a character."""

    event: str
    at: float
    type: str
    values: dict[str, bytes]


def parse(text: str) -> Line | None:
    if not (head := _HEAD.match(text)):
        return None
    values: dict[str, bytes] = {}
    for name, quoted, bare in _FIELD.findall(text, head.end()):
        is_encoded = name in _ENCODED or (head["type"] == "EXECVE" and _ARGUMENT.fullmatch(name))
        if bare != "(null)":
            is_hex = is_encoded and _HEX.fullmatch(bare)
            # The kernel's fields come first, and a program's own must not replace them.
            values.setdefault(name, bytes.fromhex(bare) if is_hex else (quoted or bare).encode())
    event = f"{head['node'] or ''}{head['at']}:{head['serial']}"
    return Line(event, float(head["at"]), head["type"], values)


def arguments(lines: list[Line]) -> list[bytes]:
    """Those of an exec, which may be spread over lines, and each be split as a1[0], a1[1]."""
    pieces: defaultdict[int, list[bytes]] = defaultdict(list)
    for line in lines:
        for name, value in line.values.items() if line.type == "EXECVE" else ():
            if found := _ARGUMENT.fullmatch(name):
                pieces[int(found[1])].append(value)
    return [b"".join(pieces[number]) for number in sorted(pieces)]

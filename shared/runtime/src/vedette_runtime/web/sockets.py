"""The worker's TCP sockets, which granian keeps to itself. Finding them takes Linux."""

import socket
from contextlib import suppress
from pathlib import Path


def set_option(level: int, option: int, value: int | bytes, *, listening: bool) -> bool:
    """On the listening socket, or else on each connection. False where there is none."""
    took = False
    with suppress(OSError):  # no /proc, or no descriptor left to list it with
        for each in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                found = socket.socket(fileno=int(each.name))
                try:
                    if _is_tcp(found) and _is_listening(found) == listening:
                        found.setsockopt(level, option, value)
                        took = True
                finally:
                    found.detach()
    return took


def _is_tcp(found: socket.socket) -> bool:
    return found.family in (socket.AF_INET, socket.AF_INET6) and found.type == socket.SOCK_STREAM


def _is_listening(found: socket.socket) -> bool:
    return bool(found.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))

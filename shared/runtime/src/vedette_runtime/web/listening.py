"""The worker's listening socket, which granian keeps to itself."""

import socket
from contextlib import suppress
from pathlib import Path


def set_option(level: int, option: int, value: int | bytes) -> bool:
    """False where the socket is not open yet, or cannot be looked for: that takes Linux."""
    with suppress(FileNotFoundError):
        descriptors = (int(each.name) for each in Path("/proc/self/fd").iterdir())
        return any(_set_if_listening(each, level, option, value) for each in descriptors)
    return False


def _set_if_listening(descriptor: int, level: int, option: int, value: int | bytes) -> bool:
    with suppress(OSError):
        found = socket.socket(fileno=descriptor)
        try:
            is_tcp = found.family in (socket.AF_INET, socket.AF_INET6)
            if is_tcp and found.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                found.setsockopt(level, option, value)
                return True
        finally:
            found.detach()
    return False

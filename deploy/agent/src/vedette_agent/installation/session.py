"""Finds where the person who is installing signed in from."""

from contextlib import suppress
from pathlib import Path

import psutil

from vedette_schema import ip


def ssh_address() -> str | None:
    return _address_of(psutil.Process(), set())


def _address_of(start: psutil.Process, tried: set[psutil.Process]) -> str | None:
    lineage = [start, *start.parents()]
    # What runs in tmux or screen has the variables of the session that began it, maybe long ago.
    if server := next((each for each in lineage[1:] if _multiplexer(each)), None):
        client = _last_typed_in(server, tried)
        return _address_of(client, tried | {client}) if client else None
    # sudo and su drop SSH_CONNECTION, but the processes that started them still have it.
    for process in lineage:
        with suppress(psutil.Error):
            peer = process.environ().get("SSH_CONNECTION", "").partition(" ")[0]
            if ip.normalise(address := peer.partition("%")[0]):
                return address
    return None


def _multiplexer(process: psutil.Process) -> tuple[str, int] | None:
    """Which one it is, and whose."""
    with suppress(psutil.Error):
        if (name := process.name().partition(":")[0].lower()) in ("tmux", "screen"):
            return name, process.uids().real
    return None


def _last_typed_in(server: psutil.Process, tried: set[psutil.Process]) -> psutil.Process | None:
    """The client whose terminal was read last. One whose connection dropped may linger."""
    kind, read_at = _multiplexer(server), {}
    for each in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if each not in tried and _multiplexer(each) == kind and (terminal := each.terminal()):
                read_at[each] = Path(terminal).stat().st_atime, each.create_time()
    return max(read_at, key=read_at.__getitem__, default=None)

"""Finds where the person who is installing signed in from."""

from contextlib import suppress

import psutil

from vedette_schema import ip


def ssh_address() -> str | None:
    """sudo and su drop SSH_CONNECTION, but the processes that started them still have it."""
    here = psutil.Process()
    for process in (here, *here.parents()):
        with suppress(psutil.Error):
            client = process.environ().get("SSH_CONNECTION", "").partition(" ")[0]
            if ip.normalise(address := client.partition("%")[0]):
                return address
    return None

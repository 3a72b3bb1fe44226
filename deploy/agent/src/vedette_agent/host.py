"""Facts about the machine that the agent runs on."""

import hashlib
import socket
import time
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec.structs import replace

from vedette_agent.addresses import addresses
from vedette_schema.fleet import Heartbeat


def with_load(beat: Heartbeat) -> Heartbeat:
    """CPU is the mean since the last reading."""
    return replace(
        beat,
        uptime=max(0, round(time.time() - psutil.boot_time())),
        cpu=psutil.cpu_percent(),
        memory=psutil.virtual_memory().percent,
    )


def own_addresses() -> set[str]:
    return addresses(
        each.address.partition("%")[0]
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family in (socket.AF_INET, socket.AF_INET6)
    )


def machine() -> str | None:
    """A digest of /etc/machine-id. A change in it shows that the machine is a clone."""
    with suppress(OSError):
        if machine_id := Path("/etc/machine-id").read_bytes().strip():
            return hashlib.sha256(b"vedette " + machine_id).hexdigest()
    return None

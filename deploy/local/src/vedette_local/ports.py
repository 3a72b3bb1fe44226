import errno
import os
import socket
from collections.abc import Mapping

from vedette_local.errors import LocalError
from vedette_local.topology import LOOPBACK, SERVICES

SPAN = 10
DEFAULTS = {
    "intel": 4000,
    "fleet": 8443,
    "account": 3000,
    "console": 8000,
    "postgres": 4004,
    "nats": 4005,
}
OFFSETS = {"intel": 0, "fleet": 1, "account": 2, "console": 3, "postgres": 4, "nats": 5}


def plan_ports(first: int | None) -> dict[str, int]:
    if first is None:
        return dict(DEFAULTS)
    return {name: first + offset for name, offset in OFFSETS.items()}


def require_free(ports: Mapping[str, int], host: str) -> None:
    """Needed because a second granian on a taken port would share it without complaint."""
    for name, port in ports.items():
        address = host if name in (*SERVICES, "console") else LOOPBACK
        try:
            listen(address, port).close()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise LocalError(
                    f"Port {port}, wanted for {name}, is taken. "
                    "Stop what uses it, or choose other ports with --port."
                ) from error
            raise LocalError(
                f"Cannot listen on {address}, port {port}: {os.strerror(error.errno or 0)}."
            ) from error


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family)

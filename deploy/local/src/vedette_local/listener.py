"""Where the services listen, and the names by which they are reached."""

import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self

import psutil

from vedette_local.errors import LocalError
from vedette_local.topology import LOOPBACK


@dataclass(frozen=True)
class Listener:
    name: str
    address: IPv4Address | IPv6Address

    @classmethod
    def on(cls, host: str) -> Self:
        try:
            answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise LocalError(f"--host: {host!r} is not an address or a known name.") from error
        addresses = (ip_address(answer[4][0]) for answer in answers)
        return cls(host, min(addresses, key=lambda address: address.version))

    @property
    def url_host(self) -> str:
        """The host part of a URL that works on this machine."""
        name = self.name
        if self.address.is_unspecified:
            name = LOOPBACK if self.address.version == 4 else "::1"
        return f"[{name}]" if ":" in name else name

    @property
    def public_name(self) -> str:
        """The name by which other machines are most likely to know this one."""
        return socket.gethostname() if self.address.is_unspecified else self.name

    def certificate_names(self) -> list[str]:
        names = {"localhost", LOOPBACK, "::1"}
        if self.address.is_unspecified:
            names |= {socket.gethostname(), *_interface_addresses()}
        else:
            names |= {self.name, str(self.address)}
        return sorted(names)


def _interface_addresses() -> list[str]:
    """Each interface's first IPv4 address."""
    by_interface = (
        [each.address for each in addresses if each.family == socket.AF_INET]
        for addresses in psutil.net_if_addrs().values()
    )
    return [addresses[0] for addresses in by_interface if addresses]

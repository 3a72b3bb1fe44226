"""The address that a request really came from."""

import ipaddress
from functools import lru_cache

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@lru_cache(maxsize=4096)
def _parse(text: str) -> _Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv4Address):
        return address
    return None if address.scope_id else address.ipv4_mapped or address


class Proxies:
    def __init__(self, trusted: tuple[str, ...]) -> None:
        self._networks = [ipaddress.ip_network(text, strict=False) for text in trusted]

    def client(self, peer: str, forwarded_for: str | None) -> str:
        """Read X-Forwarded-For from the right, while a trusted proxy vouches for it."""
        if not (forwarded_for and self._networks) and ":" not in peer:
            return peer
        address = _parse(peer)
        for hop in reversed((forwarded_for or "").split(",")):
            trusted = address and any(address in network for network in self._networks)
            if not trusted or (claimed := _parse(hop.strip()[:64])) is None:
                break
            address = claimed
        return str(address or peer)


def client_network(address: str) -> str:
    """What counts as one client for limits: an IPv4 address, or the /64 around an IPv6 one."""
    if ":" not in address or _parse(address) is None:
        return address
    return str(ipaddress.ip_network(f"{address}/64", strict=False))

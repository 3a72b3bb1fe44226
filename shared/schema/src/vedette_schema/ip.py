"""IP addresses and ranges: their spelling, and which of them are special."""

import re
from collections.abc import Mapping
from ipaddress import IPv6Address
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton

from vedette_schema.ranges import RangeSet

# The documentation ranges are left out so that examples work, and 6to4 and Teredo because
# attacks do arrive through them. A range comes before any wider one around it.
SPECIAL_RANGES: Mapping[str, str] = {
    "0.0.0.0/8": "unspecified",
    "10.0.0.0/8": "private",
    "100.64.0.0/10": "carrier-grade NAT",
    "127.0.0.0/8": "loopback",
    "169.254.0.0/16": "link-local",
    "172.16.0.0/12": "private",
    "192.0.0.0/24": "IETF protocol",
    "192.88.99.0/24": "6to4 relay",
    "192.168.0.0/16": "private",
    "198.18.0.0/15": "benchmarking",
    "224.0.0.0/4": "multicast",
    "240.0.0.0/4": "reserved",
    "::/128": "unspecified",
    "::1/128": "loopback",
    "64:ff9b::/96": "NAT64",
    "2001:2::/48": "benchmarking",
    "2001:10::/28": "ORCHID",
    "2001:20::/28": "ORCHID",
    "fc00::/7": "private",
    "fe80::/10": "link-local",
    "ff00::/8": "multicast",
    "::/3": "reserved",
    "4000::/2": "reserved",
    "8000::/1": "reserved",
}

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
IPV4 = re.compile(rf"{_OCTET}\.{_OCTET}\.{_OCTET}\.{_OCTET}")
_PADDED_IPV4 = re.compile(r"[0-9]{3}(?:\.[0-9]{3}){3}")
_PREFIX = re.compile("[0-9]{1,3}")
_IPV4_MAPPED = bytes(10) + b"\xff\xff"


def normalise(text: str) -> str | None:
    """The canonical spelling of an address or of a range of any width, or None for other text."""
    address, slash, digits = text.partition("/")
    packed = _pack(address)
    if packed is None:
        return None
    host_bits = 0
    if slash:
        if not _PREFIX.fullmatch(digits) or int(digits) > len(packed) * 8:
            return None
        host_bits = len(packed) * 8 - int(digits)
        packed = (int.from_bytes(packed) >> host_bits << host_bits).to_bytes(len(packed))
    return _spell(packed.removeprefix(_IPV4_MAPPED), host_bits)


_SPECIAL = RangeSet(SPECIAL_RANGES.items())


def is_public(address_or_range: str) -> bool:
    """False if any part of it is special, or if it is no address or range at all."""
    value = normalise(address_or_range)
    return value is not None and not _SPECIAL.overlaps(value)


def is_private(address: str) -> bool:
    """Whether an address is for use within a network: private, or carrier-grade NAT."""
    return _SPECIAL.covering(address) in ("private", "carrier-grade NAT")


def _pack(address: str) -> bytes | None:
    # Some C libraries accept leading zeros and zones, so neither is left to inet_pton.
    if IPV4.fullmatch(address):
        return inet_pton(AF_INET, address)
    try:
        if ":" in address and "%" not in address:
            return inet_pton(AF_INET6, address)
        if _PADDED_IPV4.fullmatch(address):
            return bytes(int(part) for part in address.split("."))
    except (OSError, ValueError):
        pass
    return None


def _spell(packed: bytes, host_bits: int) -> str:
    if len(packed) == 4:
        address = inet_ntop(AF_INET, packed)
    elif "." in (address := inet_ntop(AF_INET6, packed)):
        # inet_ntop writes the obsolete IPv4-compatible addresses with a dotted tail.
        address = str(IPv6Address(packed))
    return f"{address}/{len(packed) * 8 - host_bits}" if host_bits else address

"""IP addresses and ranges: their spelling, their extent, and which of them are special."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from ipaddress import IPv6Address
from itertools import accumulate
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton

# IPv6 is numbered from here, so that both families fit on one line without touching.
IPV6_BASE = 1 << 128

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


def span(value: str) -> tuple[int, int]:
    """The numbers of the first and last address in a well-formed address or range."""
    address, _, prefix = value.partition("/")
    if ":" in address:
        bits, number = 128, IPV6_BASE + int.from_bytes(inet_pton(AF_INET6, address))
    else:
        bits, number = 32, int.from_bytes(inet_pton(AF_INET, address))
    if not prefix:
        return number, number
    host_mask = (1 << bits - int(prefix)) - 1
    return number & ~host_mask, number | host_mask


def ranges_between(first: int, last: int) -> list[str]:
    """The fewest addresses and CIDR ranges that make up a span."""
    base, size = (IPV6_BASE, 16) if first >= IPV6_BASE else (0, 4)
    pieces = []
    while first <= last:
        host_bits = (last - first + 1).bit_length() - 1
        if first:
            # A range must start at a multiple of its size.
            host_bits = min(host_bits, (first & -first).bit_length() - 1)
        pieces.append(_spell((first - base).to_bytes(size), host_bits))
        first += 1 << host_bits
    return pieces


_SPECIAL_SPANS = sorted(span(text) for text in SPECIAL_RANGES)
_PRIVATE_SPANS = [
    span(text) for text, name in SPECIAL_RANGES.items() if name in ("private", "carrier-grade NAT")
]
_FIRSTS = [first for first, _ in _SPECIAL_SPANS]
# How far the special ranges up to each one reach, since some lie within others.
_REACHES = list(accumulate((last for _, last in _SPECIAL_SPANS), max))


def is_public(address_or_range: str) -> bool:
    """False if any part of it is special, or if it is no address or range at all."""
    value = normalise(address_or_range)
    if value is None:
        return False
    first, last = span(value)
    return _REACHES[bisect_right(_FIRSTS, last) - 1] < first


def is_private(address: str) -> bool:
    """Whether an address is one that a network's owner gives out, unlike the other special ones."""
    first, last = span(address)
    return any(start <= first and last <= end for start, end in _PRIVATE_SPANS)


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

"""Ranges that are written as a first and a last address."""

import ipaddress
import re

from vedette_schema.indicators import Indicator, InvalidIndicator, canonical

_IPV4 = r"[0-9]{1,3}(?:(?:\.|\[\.\])[0-9]{1,3}){3}"
_ADDRESS = rf"({_IPV4}|[0-9a-fA-F]{{1,4}}:[0-9a-fA-F]{{0,4}}:[0-9a-fA-F:]{{0,32}}+)"
_DASH = r"\s{0,3}[-\u2010-\u2015]\s{0,3}"
DASHED = re.compile(rf"(?<![\w./:]){_ADDRESS}{_DASH}{_ADDRESS}(?![\w/]|\.\w)")
_LEADING = re.compile(rf"\"?{_ADDRESS}(?:{_DASH}| to ){_ADDRESS}\"?(?![^\s,;|#])")
# The P2P format, in which the owner's name comes first and may hold anything.
_NAMED = re.compile(rf"(?!\S*://).{{0,300}}: ?({_IPV4}){_DASH}({_IPV4})\Z")
_SHORT = re.compile(rf"\"?({_IPV4})[-\u2010-\u2015]([0-9]{{1,3}})\"?(?![^\s,;|#])")
_FIRST = re.compile(r"(?:ip|range|net)?(?:start|first|begin)(?:ip)?(?:addr|address)?|ipfrom")
_LAST = re.compile(r"(?:ip|range|net)?(?:end|last|stop)(?:ip)?(?:addr|address)?|ipto")
# These may also name the two sides of a connection, or of a mail.
VAGUE_COLUMNS = (("from", "to"), ("fromip", "toip"))


def ends(text: str) -> tuple[str, str] | None:
    """The first and last address, if the line or cell is such a range."""
    match = _LEADING.match(text) or (":" in text and _NAMED.match(text))
    return (match[1], match[2]) if match else shortened(text)


def shortened(text: str) -> tuple[str, str] | None:
    """The same where the last address is only its last number, as in 192.0.2.10-20."""
    match = _SHORT.match(text)
    return (match[1], match[1].rstrip("0123456789") + match[2]) if match else None


def is_address(text: str) -> bool:
    return re.fullmatch(_ADDRESS, text) is not None


def columns(names: list[str]) -> tuple[str, str] | None:
    """Of normalised column names, the two that may hold a range's ends."""
    first, last = (next(filter(each.fullmatch, names), None) for each in (_FIRST, _LAST))
    if first and last:
        return first, last
    return next((pair for pair in VAGUE_COLUMNS if set(pair) <= set(names)), None)


def between(first: str, last: str, widest_ragged: int = 65_536) -> list[Indicator]:
    """The fewest CIDR blocks that cover just this range.

    Two unrelated addresses would span whole providers, so a range of more than `widest_ragged`
    addresses must start and stop at the edge of a /24.
    """
    values = [canonical("ip", each).value for each in (first, last)]
    shown = f'"{values[0]}-{values[1]}"'
    try:
        low, high = map(ipaddress.ip_address, values)
        blocks = list(ipaddress.summarize_address_range(low, high))
    except (TypeError, ValueError):
        raise InvalidIndicator(f"{shown} does not run from a first to a last address") from None
    if int(high) - int(low) >= widest_ragged and (int(low) % 256 > 1 or int(high) % 256 < 254):
        raise InvalidIndicator(f"{shown} may be two unrelated addresses, not a range")
    return [canonical("ip", str(block)) for block in blocks]


def unlabelled(cells: list[str]) -> Indicator | None:
    """The block in a row of just its two ends, or of those and then its prefix length.

    Nothing says that these are a range, so they must match one block exactly. Rows with other
    cells are left alone: geolocation databases look like that.
    """
    try:
        block, *others = between(cells[0], cells[1])
    except InvalidIndicator:
        return None
    prefix = block.value.partition("/")[2]
    is_block = not others and ipaddress.ip_network(block.value).num_addresses >= 8
    return block if is_block and cells[2:3] in ([], [prefix]) else None

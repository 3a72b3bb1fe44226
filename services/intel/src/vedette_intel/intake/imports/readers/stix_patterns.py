"""The values that are each enough, alone, to match a STIX pattern.

The stix2-patterns library parses ten times more slowly, which would be most of an import's time.
"""

import re
from collections import deque
from collections.abc import Callable

import msgspec

from vedette_intel.intake.imports.files import tables
from vedette_intel.intake.imports.records import cells
from vedette_schema.indicators import Indicator, InvalidIndicator

_MAX_DEPTH = 20
_STRING = r"'(?:[^'\\]|\\.)*+'"
_TOKEN = re.compile(
    rf"\s*+([\w-]++:(?:[\w.-]|\[[*0-9]++\]|{_STRING})++|[tbh]?{_STRING}|[\w.+-]++|[!<>]=|[^'\s])",
    re.DOTALL,
)
_VALUES = {
    "ipv4-addr:value": "ip",
    "ipv6-addr:value": "ip",
    "domain-name:value": "domain",
    "hostname:value": "domain",
    "url:value": "url",
    "email-addr:value": "email",
    "email-message:from_ref.value": "email",
    "email-message:sender_ref.value": "email",
    "network-traffic:dst_ref.value": "domain",
    "network-traffic:src_ref.value": "domain",
    "vulnerability:name": "cve",
}
_HASH = re.compile(r"(?:file|artifact):hashes\.(.+)")
# Ports and protocols only say how an address was reached, so the address still counts alone.
_INCIDENTAL = re.compile(r"network-traffic:(?:(?:dst|src)_(?:ref\.type|port)|protocols.*)")


class _Match(msgspec.Struct):
    """What a part of a pattern amounts to."""

    indicators: list[Indicator] = []
    incidental: bool = False
    port: int | None = None


def read(pattern: str) -> list[Indicator]:
    """Raises InvalidIndicator if the pattern is malformed or no value in it stands alone."""
    tokens: deque[str] = deque()
    at, text = 0, pattern.rstrip()
    while match := _TOKEN.match(text, at):
        tokens.append(match[1])
        at = match.end()
    try:
        found = _either(tokens, 0).indicators
        if tokens or at < len(text):
            raise ValueError
    except (IndexError, ValueError):
        raise InvalidIndicator(f"the pattern {cells.shown(pattern)} is malformed") from None
    if not found:
        raise InvalidIndicator(f"{cells.shown(pattern)} holds no value that is an indicator alone")
    return list(dict.fromkeys(found))


def _series(
    tokens: deque[str], joints: tuple[str, ...], part: Callable[[], _Match]
) -> list[_Match]:
    parts = [part()]
    while tokens and tokens[0].upper() in joints:
        tokens.popleft()
        parts.append(part())
    return parts


def _either(tokens: deque[str], depth: int) -> _Match:
    """FOLLOWEDBY binds most loosely, then OR, then AND."""
    steps = _series(tokens, ("FOLLOWEDBY",), lambda: _any(tokens, depth))
    return steps[0] if len(steps) == 1 else _Match()


def _any(tokens: deque[str], depth: int) -> _Match:
    parts = _series(tokens, ("OR",), lambda: _all(tokens, depth))
    if len(parts) == 1:
        return parts[0]
    found = [each for part in parts for each in part.indicators]
    return _Match(found, all(part.incidental for part in parts))


def _all(tokens: deque[str], depth: int) -> _Match:
    parts = _series(tokens, ("AND",), lambda: _term(tokens, depth))
    essential = [part for part in parts if not part.incidental]
    port = next((part.port for part in parts if part.port), None)
    if not essential:
        return _Match(incidental=True, port=port)
    if len(essential) == 1:
        found = essential[0].indicators
        return _Match([Indicator(each.type, each.value, each.port or port) for each in found])
    # Of values joined by AND, only a hash is an indicator alone, since it identifies one file.
    return _Match([each for part in essential for each in part.indicators if each.type == "hash"])


def _term(tokens: deque[str], depth: int) -> _Match:
    if tokens[0] not in ("(", "["):
        return _comparison(tokens)
    if depth > _MAX_DEPTH:
        raise ValueError
    opening = tokens.popleft()
    inner = _either(tokens, depth + 1)
    if opening + tokens.popleft() not in ("()", "[]"):
        raise ValueError
    while tokens and (qualifier := tokens[0].upper()) in ("WITHIN", "REPEATS", "START"):
        for _ in range(4 if qualifier == "START" else 3):
            tokens.popleft()
        if qualifier == "REPEATS":
            inner = _Match()
    return inner


def _comparison(tokens: deque[str]) -> _Match:
    path, operator = tokens.popleft().lower(), ""
    if path == "exists":
        tokens.popleft()
        return _Match()
    while (word := tokens.popleft().upper()) == "NOT":
        operator = word
    operator += word
    literals = [tokens.popleft()]
    if literals == ["("]:
        literals = [each for each in iter(tokens.popleft, ")") if each != ","]
    if operator not in ("=", "IN", "ISSUBSET"):
        return _Match()
    if _INCIDENTAL.fullmatch(path):
        is_port = path.endswith("dst_port") and re.fullmatch(r"[0-9]{1,5}", " ".join(literals))
        port = int(literals[0]) if is_port else 0
        return _Match(incidental=True, port=port if 0 < port < 65536 else None)
    hashed = _HASH.fullmatch(path)
    kind = "hash" if hashed and tables.kind(hashed[1]) == "hash" else _VALUES.get(path)
    return _Match([each for text in literals for each in _values(text, kind)] if kind else [])


def _values(literal: str, kind: str) -> list[Indicator]:
    if not literal.startswith("'"):
        return []
    try:
        return cells.read(re.sub(r"\\(['\\])", r"\1", literal[1:-1]), kind)
    except InvalidIndicator:
        return []

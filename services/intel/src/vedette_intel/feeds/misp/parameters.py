"""MISP's ways of giving a parameter, and its kinds of values. No I/O."""

import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.decoding.lenient import quotable, scrub
from vedette_runtime.errors import Invalid
from vedette_schema.wire import Object, Timestamp

_MAX_TERMS = 1000
_MAX_REQUIRED = 20  # Each is a condition of its own in the query.
_MAX_COUNT = 1_000_000_000
_LAST_SECOND = 253_402_214_400  # in the year 9999
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_FLAGS = {"1": True, "true": True, "0": False, "false": False}


class Terms(NamedTuple):
    """A match needs one of `any_of` if there are any, each of `all_of`, and none of `none_of`."""

    any_of: list[str]
    all_of: list[str]
    none_of: list[str]


def gather(raw_path: bytes, query: bytes, body: bytes) -> Object:
    """The parameters in the path's `name:value` parts, in the query and in the JSON body."""
    pairs = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
    # Clients add a name that starts with an underscore to defeat caches.
    pairs = [(name, value) for name, value in pairs if not name.startswith("_")]
    path = raw_path.partition(b"?")[0].decode(errors="replace")
    _, action, *parts = filter(None, path.split("/"))
    for part in map(unquote, parts):
        name, colon, value = part.partition(":")
        pairs.append((name, value) if colon else ("returnFormat", part))
    if unquote(action).endswith(".json"):
        pairs.append(("returnFormat", "json"))
    listed: dict[str, list[str]] = {}
    for name, value in pairs:
        listed.setdefault(re.sub(r"\[[0-9]*\]$", "", name), []).append(scrub(value))
    given: Object = {name: each[0] if len(each) == 1 else each for name, each in listed.items()}

    posted: Object = decode_body(body or b"{}", dict)
    if posted.keys() == {"request"} and isinstance(posted["request"], dict):
        posted = posted["request"]
    for name, each in posted.items():
        # MISP lets the body's format overrule the address's.
        if name != "returnFormat" and given.get(name, each) != each:
            raise Invalid(f"{quotable(name)}: is given more than once, with different values")
    return {name: each for name, each in (given | posted).items() if each is not None}


def terms(name: str, given: Any) -> Terms:
    """From a text, a list, or lists under OR, AND and NOT. `!` negates, and `&&` makes a list."""
    groups = given if isinstance(given, dict) else {"OR": given}
    found: dict[str, list[str]] = {"OR": [], "AND": [], "NOT": []}
    for operator, group in groups.items():
        if operator.upper() not in found:
            raise Invalid(f"{name}: {quotable(operator)} is not one of OR, AND, NOT")
        for term in texts(name, group):
            negated = term.startswith("!") and operator.upper() != "NOT"
            found["NOT" if negated else operator.upper()].append(term[negated:])
    if not 0 < sum(map(len, found.values())) <= _MAX_TERMS:
        raise Invalid(f"{name}: expected from 1 to {_MAX_TERMS} terms")
    if len(found["AND"]) > _MAX_REQUIRED:
        raise Invalid(f"{name}: expected at most {_MAX_REQUIRED} terms under AND")
    return Terms(*found.values())


def texts(name: str, given: Any) -> list[str]:
    items = given if isinstance(given, list) else [given]
    if not all(isinstance(each, str) and each.strip() for each in items):
        raise Invalid(f"{name}: expected text that is not blank, or a list of such texts")
    return [each.strip() for each in (given.split("&&") if isinstance(given, str) else items)]


def flag(name: str, given: Any) -> bool:
    if (value := _FLAGS.get(str(given).lower())) is None:
        raise Invalid(f"{name}: expected 0, 1, false or true")
    return value


def either(name: str, given: Any) -> bool | None:
    """A flag, or None for a list that allows both values."""
    values = {flag(name, each) for each in (given if isinstance(given, list) else [given])}
    return values.pop() if len(values) == 1 else None


def count(name: str, given: Any) -> int:
    if not re.fullmatch("[0-9]{1,10}", str(given)) or int(given) > _MAX_COUNT:
        raise Invalid(f"{name}: expected a whole number from 0 to {_MAX_COUNT}")
    return int(given)


def period(name: str, given: Any, now: Timestamp) -> tuple[Timestamp, Timestamp | None]:
    """From a time on, or between two times in either order."""
    if isinstance(given, list) and len(given) == 2:
        start, end = sorted(moment(name, each, now) for each in given)
        return start, end
    return moment(name, given, now), None


def moment(name: str, given: Any, now: Timestamp) -> Timestamp:
    """A time in whole seconds, as MISP keeps them."""
    text, seconds = str(given).strip().lower(), None
    if number := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?)([smhd]?)", text):
        amount, unit = float(number[1]), number[2]
        seconds = now.timestamp() - amount * _SECONDS[unit] if unit else amount
    else:
        with suppress(ValueError):
            seconds = Timestamp.parse(text).timestamp()
    if seconds is None or seconds >= _LAST_SECOND:
        raise Invalid(f"{name}: expected seconds since 1970, a date, or an age such as 7d or 12h")
    return Timestamp.of(max(0, int(seconds)))


def is_pattern(term: str) -> bool:
    """A `%` that is only inside a term is no wildcard, since URLs are full of them."""
    return term.startswith("%") or term.endswith("%")

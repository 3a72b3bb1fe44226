"""The `details` of events and actions in words. Any key may be missing, or hold anything."""

from vedette_client.cli.times import span
from vedette_schema.wire import Object, encode

_NAMING = ("title", "detection", "yaraRules", "sigmaRuleId")
_SUBJECTS = ("commandLine", "executable", "path", "domain", "line")
_ADDRESSES = ("sourceIp", "clientIp", "destinationIp", "ip")
_LONGEST = 160


def address(details: Object) -> str | None:
    return _first(details, _ADDRESSES)


def summary(details: Object) -> str:
    """What an event is about, cut to fit a line. Its address is left to `address`."""
    words = [_first(details, _NAMING), _first(details, _SUBJECTS)]
    if service := _first(details, ("service",)):
        user = _first(details, ("user",))
        words.append(f"{service} as {user}" if user else service)
    rest = {name: value for name, value in details.items() if name not in _ADDRESSES}
    text = ": ".join(filter(None, words)) or _pairs(rest)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."


def target(action: str, details: Object) -> str:
    """What an action touches. Nothing is cut, as somebody decides by it."""
    seconds = details.get("durationSeconds")
    lasting = f" for {span(seconds)}" if isinstance(seconds, int | float) else ""
    match action, details:
        case "kill_process", {"pid": pid, "executable": executable}:
            command = _first(details, ("commandLine",))
            return f"pid {pid}, {executable}" + (f" ({command})" if command else "")
        case "quarantine_file", {"path": path}:
            return _text(path)
        case "block_ip", {"sourceIp": attacker}:
            return f"{attacker}{lasting}"
        case "isolate_host", {"durationSeconds": int() | float()}:
            return f"the host{lasting}"
    return _pairs({name: value for name, value in details.items() if name != "event"})


def cause(trigger: str | None, details: Object) -> str | None:
    """The rule that an action's event matched, or else the event's type."""
    event = details.get("event")
    return (_first(event, _NAMING) if isinstance(event, dict) else None) or trigger


def _first(details: Object, names: tuple[str, ...]) -> str | None:
    return next((_text(details[name]) for name in names if details.get(name)), None)


def _pairs(details: Object) -> str:
    return ", ".join(f"{name} {_text(value)}" for name, value in details.items())


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return value if isinstance(value, str) else encode(value).decode()

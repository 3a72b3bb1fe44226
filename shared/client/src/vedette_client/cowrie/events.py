"""One line of Cowrie's log, reduced to what a trap report needs."""

import json
import re
from datetime import UTC, datetime

import msgspec

from vedette_schema.intel import Interaction, TriedCredential
from vedette_schema.wire import Object, Timestamp

MAX_COMMAND = 32 * 1024
MAX_TEXT = 2048
MAX_NAME = 255

_SHA256 = re.compile(r"[0-9a-f]{64}")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://[^\s/]\S*", re.IGNORECASE)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Event(msgspec.Struct, omit_defaults=True):
    sensor: str
    session: str
    at: float
    attacker: str = ""
    telnet: bool = False
    opens: bool = False
    closes: bool = False
    interaction: Interaction | None = None
    credential: TriedCredential | None = None


def parse(line: bytes) -> Event | None:
    """None for an event that reports do not use. Raises `ValueError` if it is not an event."""
    fields = _fields(line)
    kind = _text(fields, "eventid").removeprefix("cowrie.")
    if not (kind and _text(fields, "session")):
        raise ValueError("has no eventid or no session")
    at = _time(_text(fields, "timestamp"))
    event = Event(_text(fields, "sensor", MAX_NAME), _text(fields, "session", MAX_NAME), at)
    event.opens, event.closes = kind == "session.connect", kind == "session.closed"
    # Older versions name the protocol only in the logger's name.
    event.telnet = "telnet" in (_text(fields, "protocol") or _text(fields, "system")).lower()
    # In a forwarding request, some versions log the origin that the attacker claims.
    if not kind.startswith("direct-tcpip."):
        event.attacker = _text(fields, "src_ip", MAX_NAME)
    if action := _action(kind, fields):
        event.interaction = Interaction(action[0], Timestamp.of(at), action[1])
    if kind in ("login.success", "login.failed") and "password" in fields:
        username, password = (_text(fields, name, MAX_NAME) for name in ("username", "password"))
        event.credential = TriedCredential(username, password)
    return event if event.opens or event.closes or event.interaction else None


def is_event(line: bytes) -> bool:
    try:
        parse(line)
    except ValueError:
        return False
    return True


def _action(kind: str, fields: Object) -> tuple[str, Object] | None:
    match kind:
        case "login.success" | "login.failed":
            username = _text(fields, "username", MAX_NAME)
            return "login_attempt", {"username": username, "success": kind == "login.success"}
        # Input with a `realm` was typed into a program such as passwd, and is not a command.
        case "command.input" if _text(fields, "input").strip() and not fields.get("realm"):
            return "command_executed", {"command": _text(fields, "input", MAX_COMMAND)}
        case "session.file_download" | "session.file_download.failed":
            # A shell redirection is logged as a download; older versions give its target as `url`.
            url = _text(fields, "url").strip()
            if "/dev/null" in (url, _text(fields, "destfile")):
                return None
            data = ({"url": url} if _URL.fullmatch(url) else {}) | _hash(fields)
            return ("file_download", data) if data else None
        case "session.file_upload":
            return "file_upload", {"filename": _text(fields, "filename")} | _hash(fields)
        case "direct-tcpip.request":
            port = fields.get("dst_port")
            known = isinstance(port, int) and 0 <= port <= 65535
            return "port_forward", {
                "host": _text(fields, "dst_ip"),
                "port": port if known else None,
            }
    return None


def _fields(line: bytes) -> Object:
    # The standard parser, because it accepts the lone surrogates that attackers' bytes become.
    try:
        fields = json.loads(line.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError("is not a JSON object")
    return fields


def _time(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("has no ISO 8601 timestamp") from None
    if not 1970 < moment.year < 9999:
        raise ValueError("has an impossible timestamp")
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _hash(fields: Object) -> Object:
    digest = _text(fields, "shasum").lower()
    return {"sha256": digest} if _SHA256.fullmatch(digest) else {}


def _text(fields: Object, name: str, limit: int = MAX_TEXT) -> str:
    value = fields.get(name)
    return _UNSTORABLE.sub("\ufffd", str(value)[:limit]) if isinstance(value, str | int) else ""

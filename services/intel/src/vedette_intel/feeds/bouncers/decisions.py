"""Bans and errors, as CrowdSec's bouncers read them."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta

import msgspec
from litestar import Response

from vedette_domain.documents import Document
from vedette_domain.long_text import split
from vedette_intel.feeds.bouncers.store import Bans
from vedette_runtime.errors import ApiError
from vedette_schema.wire import encode

JSON = "application/json"
_AT_ONCE = 1000


class Decision(msgspec.Struct, gc=False):
    id: int
    origin: str
    scenario: str
    scope: str
    type: str
    value: str
    duration: str


def duration_of(ban: timedelta) -> str:
    return f"{ban // timedelta(hours=1)}h0m0s"


def decision(value: str, duration: str) -> Decision:
    # Six bytes, because bouncers in Lua and JavaScript read the id as a float.
    number = int.from_bytes(hashlib.blake2b(value.encode(), digest_size=6).digest())
    scope = "Range" if "/" in value else "Ip"
    return Decision(number, "vedette", "vedette/listed", scope, "ban", value, duration)


def stream(bans: Bans, ban: timedelta) -> Document:
    """Slow for a whole list, so call it off the event loop."""
    new, deleted = _items(bans.new, duration_of(ban)), _items(bans.deleted, "0s")
    return Document.of(b"".join([b'{"new":[', *new, b'],"deleted":[', *deleted, b"]}"]), JSON)


def _items(joined: str, duration: str) -> Iterator[bytes]:
    """A few at a time: a single call to the encoder would hold the GIL throughout."""
    values = split(joined, " ")
    for start in range(0, len(values), _AT_ONCE):
        array = encode([decision(value, duration) for value in values[start : start + _AT_ONCE]])
        yield (b"," if start else b"") + array[1:-1]


def refusal(error: ApiError) -> Response[bytes]:
    message, status = str(error), error.status
    if status == 401:
        message, status = "X-Api-Key: is missing or not valid", 403
    return Response(encode({"message": message}), status_code=status, media_type=JSON)

"""Bans and errors, as CrowdSec's bouncers read them."""

import hashlib
from datetime import timedelta

import msgspec

from vedette_intel.bouncers.polling import BAN
from vedette_intel.bouncers.store import Bans
from vedette_runtime.errors import ApiError
from vedette_runtime.web.documents import Document
from vedette_runtime.web.replies import Reply
from vedette_schema.wire import encode

JSON = "application/json"
_DURATION = f"{BAN // timedelta(hours=1)}h0m0s"


class Decision(msgspec.Struct, gc=False):
    id: int
    origin: str
    scenario: str
    scope: str
    type: str
    value: str
    duration: str


def decision(value: str, duration: str = _DURATION) -> Decision:
    # Six bytes, because bouncers in Lua and JavaScript read the id as a float.
    number = int.from_bytes(hashlib.blake2b(value.encode(), digest_size=6).digest())
    scope = "Range" if "/" in value else "Ip"
    return Decision(number, "vedette", "vedette/listed", scope, "ban", value, duration)


def stream(bans: Bans) -> Document:
    """Slow for a whole list, so call it off the event loop."""
    # One at a time: a single call to the encoder would hold the interpreter's lock throughout.
    new = b",".join(encode(decision(value)) for value in bans.new.split())
    deleted = b",".join(encode(decision(value, "0s")) for value in bans.deleted.split())
    return Document.of(b'{"new":[%b],"deleted":[%b]}' % (new, deleted), JSON)


def refusal(error: ApiError) -> Reply:
    reply = Reply(encode({"message": str(error)}), status=error.status)
    if error.status == 401:
        reply = Reply(encode({"message": "X-Api-Key: is missing or not valid"}), status=403)
    if error.retry_after:
        reply.headers["retry-after"] = str(error.retry_after)
    return reply

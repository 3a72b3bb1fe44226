"""Decides whether a request may go on: its credential, its role and its rate."""

import base64
from urllib.parse import parse_qs

from vedette_runtime.errors import Forbidden, Unauthorised
from vedette_runtime.limits.meter import Remaining
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Route


async def authenticate(call: Call, route: Route, query_string: bytes) -> None:
    """A bad credential is refused even where none is needed: it is never taken as anonymous."""
    if header := call.headers.get("authorization"):
        call.token = _from_header(header, basic=route.feed)
    elif route.key_header and (header := call.headers.get(route.key_header)):
        call.token = header.strip()
    elif route.feed and (keys := parse_qs(query_string.decode("latin-1")).get("key")):
        call.token = keys[-1]
    else:
        return
    try:
        caller = await call.runtime.directory.authenticate(call.token)
    except Unauthorised:
        await call.runtime.gate.explain_refusal(call.token)
        raise
    if not header and caller.credential.role != "feed":
        raise Forbidden("key: only a key of the role feed may travel in an address")
    call.runtime.gate.admit(caller)
    call.who = caller


def _from_header(header: str, *, basic: bool) -> str:
    scheme, _, value = header.strip().partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    if basic and scheme.lower() == "basic":
        try:
            return base64.b64decode(value).decode().partition(":")[2]
        except ValueError:
            pass
    raise Unauthorised("Authorization: expected Bearer <token>")


def authorise(call: Call, route: Route) -> None:
    if route.allow == "anyone" or (route.community and call.runtime.gate.open_to_community):
        return
    credential = call.caller.credential
    if route.allow == "session" and credential.kind != "session":
        raise Forbidden("This route is about a person, so it needs a session and not a key.")
    if credential.role not in route.roles:
        needed = route.allow if isinstance(route.allow, str) else " or ".join(route.allow)
        raise Forbidden(f"This needs the role {needed}; the credential has {credential.role}.")


def charge(call: Call, route: Route, params: dict[str, str]) -> Remaining | None:
    """Count the request, and return what is left of its tightest allowance."""
    if route.rate == "free":
        return None
    tightest = None
    for allowance in call.runtime.gate.allowances(call.who, call.address, route.rate, params):
        remaining = call.runtime.meter.charge(allowance)
        if tightest is None or remaining.left < tightest.left:
            tightest = remaining
    return tightest

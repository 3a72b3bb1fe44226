"""The middleware that finds out who is calling, and counts the request against their rate."""

import base64
from typing import Any
from urllib.parse import parse_qs

from litestar.types import ASGIApp, Receive, Send

from vedette_runtime.errors import Forbidden, Unauthorised
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import RoleGuard
from vedette_runtime.web.route_terms import RouteTerms, terms_of


def authentication(app: ASGIApp) -> ASGIApp:
    async def authenticated(scope: Any, receive: Receive, send: Send) -> None:
        if terms := terms_of(scope):
            await identify(Call.of(scope), terms, scope)
        await app(scope, receive, send)

    return authenticated


async def identify(call: Call, terms: RouteTerms, scope: Any) -> None:
    guard, query = terms.guard, scope["query_string"]
    if call.runtime.siblings and terms.rate != "free":
        await call.runtime.siblings.catch_up()
    if header := call.headers.get("authorization"):
        if not guard.takes_for_itself(call):
            await _authenticate(call, _from_authorization(header, guard))
    elif guard.key_header and (header := call.headers.get(guard.key_header)):
        await _authenticate(call, header.strip())
    elif guard.feed_keys and (keys := parse_qs(query.decode("latin-1")).get("key")):
        await _authenticate(call, keys[-1])
        if call.caller.credential.role != "feed":
            raise Forbidden("key: only a key of the role feed may travel in an address")
    if terms.rate != "free":
        call.charge(terms.rate, scope["path_params"])
    scope["user"] = call.who


async def _authenticate(call: Call, token: str) -> None:
    """A bad credential is refused even where none is needed: it is never taken as anonymous."""
    try:
        caller = await call.runtime.directory.authenticate(token)
    except Unauthorised:
        await call.runtime.gate.explain_refusal(token)
        raise
    call.runtime.gate.admit(caller)
    call.token, call.who = token, caller


def _from_authorization(header: str, guard: RoleGuard) -> str:
    scheme, _, value = header.strip().partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    if guard.bare_keys and not value:
        return scheme
    if guard.feed_keys and scheme.lower() == "basic":
        try:
            return base64.b64decode(value).decode().partition(":")[2]
        except ValueError:
            pass
    raise Unauthorised("Authorization: expected Bearer <token>")

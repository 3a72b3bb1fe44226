"""Serves a hot route as plain ASGI, with the guard, decoding and function that it declares.

Litestar's own steps around a handler take longer than a lookup does. Without this middleware the
route answers the same, only more slowly. Its `asgi` handlers would not do: they cannot take path
parameters, and OpenAPI leaves them out.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

from litestar import Response
from litestar.types import ASGIApp, Receive, Send

from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.decoding.queries import decode_query
from vedette_runtime.web.call import Call
from vedette_runtime.web.requests import check_address
from vedette_schema.wire import encode


def plain_asgi(app: ASGIApp) -> ASGIApp:
    """Route middleware, for a handler with only role guards, no queue and no list in `params`."""
    return _serve


async def _serve(scope: Any, receive: Receive, send: Send) -> None:
    call, handler = Call.of(scope), scope["route_handler"]
    terms, kinds = handler.opt["terms"], _parameters(handler.fn)
    for guard in handler.resolve_guards():
        guard.authorise(call)
    check_address(scope, terms)
    given = {"call": call, **call.runtime.parts, **scope["path_params"]}
    if "data" in kinds:
        given["data"] = decode_body(await call.read_body() or b"{}", kinds["data"])
    if "params" in kinds:
        pairs = parse_qsl(scope["query_string"].decode()) if scope["query_string"] else ()
        given["params"] = _query(kinds["params"], *pairs)
    result = await handler.fn(**{name: given[name] for name in kinds})
    await _send(result, handler.status_code, send)


@cache
def _parameters(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: kind for name, kind in get_type_hints(function).items() if name != "return"}


@lru_cache(maxsize=256)
def _query(kind: type, *pairs: tuple[str, str]) -> Any:
    """Handlers only read their query, so one object serves all who ask the same."""
    return decode_query(dict(pairs), kind)


async def _send(result: object, status: int, send: Send) -> None:
    headers, media_type = [], "application/json"
    if isinstance(result, Response):
        status, body = result.status_code or status, result.content
        headers = [(name.encode(), value.encode()) for name, value in result.headers.items()]
        media_type = f"{result.media_type}; charset=utf-8"  # a blocklist is always text
    else:
        body = encode(result)
    if status != 304:
        headers += [(b"content-type", media_type.encode()), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": False})

"""Serves the routes with `opt={"hot": True}` as plain ASGI, by their own guards and functions.

Litestar's steps around a handler take longer than a lookup does. Its `asgi` mounts would save too
few of them, and cannot take these paths. A browser's request needs CORS, so it still goes to
Litestar, which gives the same answer.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

from litestar import Litestar, Request, Response
from litestar.types import Receive, Send

from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.decoding.queries import decode_query
from vedette_runtime.web.authentication import identify
from vedette_runtime.web.call import Call
from vedette_runtime.web.requests import check_address
from vedette_runtime.web.route_terms import documented
from vedette_schema.wire import encode


class HotRoutes:
    """A hot route has one role guard, waits in no queue, and has no list in its `params`."""

    def __init__(self, app: Litestar) -> None:
        self._refuse = app.exception_handlers[Exception]
        routes = documented(app)
        self._other_paths = {terms.path for each, terms in routes if "hot" not in each.opt}
        self._routes = [
            (terms.method, _pattern(*each.paths), each)
            for each, terms in routes
            if "hot" in each.opt
        ]

    def claim(self, call: Call, scope: Any) -> bool:
        """Whether the request is for a hot route. If so, its scope now names that route."""
        if "origin" not in call.headers and scope["path"] not in self._other_paths:
            for method, pattern, handler in self._routes:
                if method == scope["method"] and (found := pattern.fullmatch(scope["path"])):
                    scope["route_handler"], scope["path_params"] = handler, found.groupdict()
                    return True
        return False

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        call, handler = Call.of(scope), scope["route_handler"]
        terms, kinds = handler.opt["terms"], _parameters(handler.fn)
        try:
            await identify(call, terms, scope)
            terms.guard.authorise(call)
            check_address(scope, terms)
            given = {"call": call, **call.runtime.parts, **scope["path_params"]}
            if terms.data:
                given["data"] = decode_body(await call.read_body() or b"{}", terms.data)
            if "params" in kinds:
                pairs = parse_qsl(scope["query_string"].decode()) if scope["query_string"] else ()
                given["params"] = _query(kinds["params"], *pairs)
            result = await handler.fn(**{name: given[name] for name in kinds})
        except Exception as error:
            result = self._refuse(Request(scope), error)
        await _send(result, handler.status_code, send)


def _pattern(path: str) -> re.Pattern[str]:
    path = re.sub(r"/\{(\w+):path\}", r"(?P<\1>/[^/].*)", path)
    return re.compile(re.sub(r"\{(\w+):str\}", r"(?P<\1>[^/]+)", path))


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
        if (media_type := str(result.media_type)).startswith("text/"):
            media_type += "; charset=utf-8"
    else:
        body = encode(result)
    if status != 304:
        headers += [(b"content-type", media_type.encode()), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": False})

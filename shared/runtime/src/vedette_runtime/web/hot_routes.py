"""Serves the routes with `opt={"hot": True}` as plain ASGI, by their own guards and functions.

Litestar's steps around a handler take longer than a lookup does. Its `asgi` mounts would save too
few of them, and cannot take these paths. A browser's request needs CORS, so it still goes to
Litestar, which gives the same answer.
"""

import re
from functools import lru_cache, partial
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

from litestar import Litestar, Request, Response
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Receive, Send

from vedette_runtime.decoding.bodies import decode_body
from vedette_runtime.decoding.queries import decode_query
from vedette_runtime.web.authentication import identify
from vedette_runtime.web.call import Call
from vedette_runtime.web.requests import check_path, checked_query
from vedette_runtime.web.route_terms import documented
from vedette_schema.wire import encode

Header = tuple[bytes, bytes]


class HotRoutes:
    """A hot route has one role guard, waits in no queue, and has no list in its `params`."""

    def __init__(self, app: Litestar, parts: dict[str, object]) -> None:
        routes, refuse = documented(app), app.exception_handlers[Exception]
        self._other_paths = {terms.path for each, terms in routes if "hot" not in each.opt}
        self._routes = [_HotRoute(each, parts, refuse) for each, _ in routes if "hot" in each.opt]

    def claim(self, call: Call, scope: Any) -> ASGIApp | None:
        """What serves the request, if it is for a hot route. Its scope then names that route."""
        if "origin" not in call.headers and (path := scope["path"]) not in self._other_paths:
            for route in self._routes:
                if route.method == scope["method"] and (found := route.match(path)):
                    scope["route_handler"], scope["path_params"] = route.handler, found.groupdict()
                    return route.serve
        return None


class _HotRoute:
    def __init__(self, handler: HTTPRouteHandler, parts: dict[str, object], refuse: Any) -> None:
        self.handler, self._terms, self._refuse = handler, handler.opt["terms"], refuse
        self.method, self.match = self._terms.method, _pattern(*handler.paths).fullmatch
        self._kinds = kinds = get_type_hints(handler.fn)
        self._function = partial(handler.fn, **{n: parts[n] for n in kinds if n in parts})
        # Handlers only read their query, so one object serves all who ask the same.
        self._query = lru_cache(maxsize=256)(self._decode_query)

    async def serve(self, scope: Any, receive: Receive, send: Send) -> None:
        call, terms = Call.of(scope), self._terms
        try:
            await identify(call, terms, scope)
            terms.guard.authorise(call)
            check_path(scope)
            given = {"call": call, **self._query(scope["query_string"])}
            for name, value in scope["path_params"].items():
                if name in self._kinds:
                    given[name] = value
            if terms.data:
                given["data"] = decode_body(await call.read_body() or b"{}", terms.data)
            result = await self._function(**given)
        except Exception as error:
            result = self._refuse(Request(scope), error)
        status, headers, body = _rendered(result, self.handler.status_code)
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body, "more_body": False})

    def _decode_query(self, raw: bytes) -> dict[str, Any]:
        pairs = dict(parse_qsl(checked_query(raw, self._terms).decode()))
        return {"params": decode_query(pairs, kind)} if (kind := self._kinds.get("params")) else {}


def _pattern(path: str) -> re.Pattern[str]:
    path = re.sub(r"/\{(\w+):path\}", r"(?P<\1>/[^/].*)", path)
    return re.compile(re.sub(r"\{(\w+):str\}", r"(?P<\1>[^/]+)", path))


def _rendered(result: object, status: int) -> tuple[int, list[Header], bytes]:
    if not isinstance(result, Response):
        body = encode(result)
        return status, _describing(body, "application/json"), body
    status, body = result.status_code or status, result.content
    headers = [*map(_header, result.headers.items())]
    return (
        status,
        headers if status == 304 else headers + _describing(body, result.media_type),
        body,
    )


def _describing(body: bytes, media_type: Any) -> list[Header]:
    charset = "; charset=utf-8" if media_type.startswith("text/") else ""
    return [_header(("content-type", media_type + charset)), (b"content-length", b"%d" % len(body))]


@lru_cache(maxsize=256)
def _header(field: tuple[str, str]) -> Header:
    return field[0].encode(), field[1].encode()

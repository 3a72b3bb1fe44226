"""The app factory."""

import re
from functools import cache
from typing import Any

from litestar import Litestar
from litestar.config.cors import CORSConfig
from litestar.datastructures import MutableScopeHeaders
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from vedette_runtime.runtime import Runtime
from vedette_runtime.service import Service
from vedette_runtime.web import openapi
from vedette_runtime.web.dispatch import ENDPOINT, directly
from vedette_runtime.web.endpoint import Endpoint
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Route, Routes
from vedette_runtime.web.unrouted import Unrouted, refusing_preflights
from vedette_schema.wire import encode

_EXPOSED = [
    "Retry-After",
    "RateLimit-Limit",
    "RateLimit-Remaining",
    "RateLimit-Reset",
    "ETag",
    "X-Request-Id",
]
_ACCEPTED = ["Authorization", "Content-Type", "Idempotency-Key", "Last-Event-ID", "If-None-Match"]


def create_app(service: Service[Any], runtime: Runtime) -> Litestar:
    cors = None
    if origins := list(runtime.settings.cors_origins):
        cors = CORSConfig(allow_origins=origins, allow_headers=_ACCEPTED, expose_headers=_EXPOSED)
    app = Litestar(
        [_handler(runtime, route) for route in (*service.routes, *_schema_route(service))],
        lifespan=[lambda _: runtime.running()],
        exception_handlers={HTTPException: Unrouted(service.routes)},
        cors_config=cors,
        openapi_config=None,
        logging_config=None,
    )
    layers = app.asgi_handler
    if cors:
        layers = refusing_preflights(_restoring_vary(layers), cors)
    app.asgi_handler = directly(app, otherwise=layers)
    return app


def _restoring_vary(app: ASGIApp) -> ASGIApp:
    """Litestar's CORS replaces Vary, which would let a cache mix up gzipped and plain answers."""

    async def restoring(scope: Scope, receive: Receive, send: Send) -> None:
        async def restore(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableScopeHeaders.from_message(message)
                if headers.get("vary") == "Origin":
                    headers["vary"] = "Origin, Accept-Encoding"
            await send(message)

        await app(scope, receive, restore)

    return restoring


def _handler(runtime: Runtime, route: Route) -> HTTPRouteHandler:
    """The endpoint answers as middleware, since Litestar's own request handling would be waste.

    Litestar's plain ASGI handlers cannot take path parameters.
    """
    endpoint: Any = Endpoint(runtime, route)

    async def unreached() -> None: ...

    return HTTPRouteHandler(
        re.sub(r"\{(\w+)\}", r"{\1:str}", route.path),
        http_method=["GET", "HEAD"] if route.method == "GET" else route.method,
        middleware=[lambda app: endpoint],
        opt={ENDPOINT: endpoint},
    )(unreached)


def _schema_route(service: Service[Any]) -> Routes:
    routes, document = Routes("Operations"), cache(lambda: encode(openapi.document(service)))

    @routes.get("/schema/openapi.json", allow="anyone", rate="free", produces="application/json")
    async def describe() -> Reply:
        return Reply(document())

    return routes

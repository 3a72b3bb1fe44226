"""Refusals of requests that reach no route, in the form that a route would give them."""

import secrets
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

import structlog
from litestar import Request, Response
from litestar.config.cors import CORSConfig
from litestar.constants import DEFAULT_ALLOWED_CORS_HEADERS
from litestar.datastructures import Headers
from litestar.exceptions import HTTPException
from litestar.types import ASGIApp, Receive, Scope, Send

from vedette_runtime.errors import ApiError, Invalid, NotFound
from vedette_runtime.telemetry import logs
from vedette_runtime.web.replies import Reply, refusal
from vedette_runtime.web.routing import Route

logger = structlog.get_logger()


class WrongMethod(ApiError):
    status, code = 405, "method_not_allowed"


class Unrouted:
    """Litestar's exception handler. A foreign protocol owns its paths' whole first segment."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self._forms = {_root(route.path): route.refuse for route in routes}

    def __call__(self, request: Request[Any, Any, Any], cause: HTTPException) -> Response[bytes]:
        error = {
            HTTPStatus.BAD_REQUEST: Invalid(cause.detail),
            HTTPStatus.NOT_FOUND: NotFound("No such route. /schema/openapi.json lists them."),
            HTTPStatus.METHOD_NOT_ALLOWED: WrongMethod(
                f"This route does not take {request.method}."
            ),
        }.get(HTTPStatus(cause.status_code), ApiError(cause.detail))
        reply = _identified(self._forms.get(_root(request.scope["path"]), refusal)(error))
        media_type = reply.headers.pop("content-type")
        headers = reply.headers | (cause.headers or {})
        return Response(
            reply.body, status_code=reply.status, media_type=media_type, headers=headers
        )


def refusing_preflights(app: ASGIApp, cors: CORSConfig) -> ASGIApp:
    """Litestar would refuse them in plain text, and without saying what to change."""
    accepted = {name.lower() for name in (*cors.allow_headers, *DEFAULT_ALLOWED_CORS_HEADERS)}

    def objection(headers: Headers) -> str | None:
        if not (origin := headers.get("origin")):
            return None
        if not cors.is_origin_allowed(origin):
            return "Origin: is not in VEDETTE_CORS_ORIGINS"
        asked = headers.get("access-control-request-headers", "").lower().split(",")
        if {name.strip() for name in asked} - accepted - {""}:
            return f"Access-Control-Request-Headers: expected some of {', '.join(sorted(accepted))}"
        return None

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "OPTIONS" and (cause := objection(Headers.from_scope(scope))):
            await _identified(refusal(Invalid(cause)))(scope, receive, send)
        else:
            await app(scope, receive, send)

    return checked


def _root(path: str) -> str:
    return path.lstrip("/").partition("/")[0]


def _identified(reply: Reply) -> Reply:
    reply.headers["x-request-id"] = request_id = f"{secrets.token_hex(6)}-0"
    logs.request_id.set(request_id)
    # Without the address, which may hold a key.
    logger.debug("request", route=None, status=reply.status)
    return reply

"""The exception handler: every error leaves in the envelope, or in its protocol's own form."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import structlog
from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException

from vedette_runtime.errors import ApiError, Invalid, NotFound, WrongMethod
from vedette_runtime.limits.meter import Exceeded
from vedette_runtime.service import Service
from vedette_runtime.telemetry import logs
from vedette_runtime.web.call import Call
from vedette_runtime.web.route_terms import terms_of
from vedette_schema.wire import Failure, encode

logger = structlog.get_logger()
AnyRequest = Request[Any, Any, Any]


def refusal(error: ApiError) -> Response[bytes]:
    body = encode(Failure(False, str(error), error.code))
    return Response(body, status_code=error.status, media_type="application/json")


def handler(service: Service[Any]) -> Callable[[AnyRequest, Exception], Response[bytes]]:
    """A router with `opt={"refusal": ...}` words the errors of all paths below it, unknown too."""
    forms = {each.path: each.opt["refusal"] for each in service.routers if "refusal" in each.opt}

    def refuse(request: AnyRequest, cause: Exception) -> Response[bytes]:
        error = _as_api_error(request, cause)
        root = "/" + request.scope["path"].lstrip("/").partition("/")[0]
        response: Response[bytes] = forms.get(root, refusal)(error)
        if isinstance(cause, HTTPException):
            response.headers |= cause.headers or {}
        if isinstance(error, Exceeded):
            Call.of(request.scope).remaining = error.remaining
        if error.retry_after:
            response.headers["retry-after"] = str(error.retry_after)
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            terms = terms_of(request.scope)
            basic = 'Basic realm="Vedette", ' if terms and terms.guard.feed_keys else ""
            response.headers["www-authenticate"] = f"{basic}Bearer"
        return response

    return refuse


def _as_api_error(request: AnyRequest, cause: Exception) -> ApiError:
    match cause:
        case ApiError():
            return cause
        case ValidationException(extra=[{"key": key, "message": message}, *_]):
            # Its own text quotes the address, and any key in it.
            return Invalid(f"{key}: {message}")
        case HTTPException(status_code=HTTPStatus.NOT_FOUND) if not terms_of(request.scope):
            return NotFound("No such route. /schema/openapi.json lists them.")
        case HTTPException(status_code=HTTPStatus.METHOD_NOT_ALLOWED):
            return WrongMethod(f"This route does not take {request.method}.")
        case HTTPException(status_code=status) if status != HTTPStatus.INTERNAL_SERVER_ERROR:
            kind = next((k for k in ApiError.__subclasses__() if k.status == status), Invalid)
            error = kind(cause.detail)
            error.status = status
            return error
    route = terms.path if (terms := terms_of(request.scope)) else None
    logger.error("a request failed", method=request.method, route=route, exc_info=cause)
    return ApiError(f"Unexpected error. The log has it as {logs.request_id.get()}.")

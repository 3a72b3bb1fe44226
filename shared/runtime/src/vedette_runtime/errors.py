"""Errors that reach the caller. Each carries its status and a stable code."""

import math


class ApiError(Exception):
    status = 500
    code = "internal_error"

    def __init__(self, message: str, code: str | None = None, *, retry_after: float = 0) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.retry_after = math.ceil(retry_after)


class Invalid(ApiError):
    status, code = 400, "invalid_request"


class LimitReached(Invalid):
    code = "limit_reached"

    def __init__(self, most: int, things: str, remedy: str) -> None:
        super().__init__(f"This would pass the limit of {most} {things}. {remedy}")


class Unauthorised(ApiError):
    status, code = 401, "unauthorized"


class Forbidden(ApiError):
    status, code = 403, "forbidden"


class NotFound(ApiError):
    status, code = 404, "not_found"


class WrongMethod(ApiError):
    status, code = 405, "method_not_allowed"


class TimedOut(ApiError):
    status, code = 408, "request_timeout"


class Conflict(ApiError):
    status, code = 409, "conflict"


class Gone(ApiError):
    status, code = 410, "gone"


class TooLarge(ApiError):
    status, code = 413, "too_large"


class TooMany(ApiError):
    status, code = 429, "rate_limited"


class Unavailable(ApiError):
    status, code = 503, "unavailable"

    def __init__(self, message: str, code: str | None = None, *, retry_after: float = 1) -> None:
        super().__init__(message, code, retry_after=retry_after)

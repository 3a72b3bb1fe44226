"""Which pages of other origins may call a service."""

from litestar.config.cors import CORSConfig
from litestar.constants import DEFAULT_ALLOWED_CORS_HEADERS

from vedette_runtime.errors import Invalid
from vedette_runtime.settings import Settings

_ACCEPTED = ["Authorization", "Content-Type", "Idempotency-Key", "Last-Event-ID", "If-None-Match"]
_LIMITS = ["Retry-After", "RateLimit-Limit", "RateLimit-Remaining", "RateLimit-Reset"]


def config(settings: Settings) -> CORSConfig | None:
    if not (origins := list(settings.cors_origins)):
        return None
    exposed = [*_LIMITS, "ETag", "X-Request-Id"]
    return CORSConfig(allow_origins=origins, allow_headers=_ACCEPTED, expose_headers=exposed)


def preflight_error(cors: CORSConfig | None, headers: dict[str, str]) -> Invalid | None:
    """Litestar would refuse such a preflight in plain text, without saying what to change."""
    if not (cors and (origin := headers.get("origin"))):
        return None
    if not cors.is_origin_allowed(origin):
        return Invalid("Origin: is not in VEDETTE_CORS_ORIGINS")
    accepted = {name.lower() for name in (*_ACCEPTED, *DEFAULT_ALLOWED_CORS_HEADERS)}
    asked = headers.get("access-control-request-headers", "").lower().split(",")
    if {name.strip() for name in asked} - accepted - {""}:
        names = ", ".join(sorted(accepted))
        return Invalid(f"Access-Control-Request-Headers: expected some of {names}")
    return None

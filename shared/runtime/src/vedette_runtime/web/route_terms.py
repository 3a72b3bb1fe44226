"""What each route declares, read once at start-up. A route that leaves its role unsaid stops it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

from litestar import Litestar
from litestar.constants import RESERVED_KWARGS
from litestar.enums import ParamType
from litestar.exceptions import ImproperlyConfiguredException
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.types import Scope
from litestar.typing import FieldDefinition
from litestar.utils.signature import ParsedSignature

from vedette_runtime.limits.gate import Rate
from vedette_runtime.web.guards import RoleGuard


@dataclass(frozen=True, slots=True)
class RouteTerms:
    method: str
    path: str
    guard: RoleGuard  # the innermost
    rate: Rate
    queued: bool  # it waits its organisation's turn among the costly queries
    query: dict[str, FieldDefinition]  # by the name in the address
    any_query: bool  # unknown parameters are ignored, for probes and others' protocols
    data: Any  # the type of its JSON body, if it takes one


def read_terms(app: Litestar) -> None:
    for route in app.routes:
        if not isinstance(route, HTTPRoute):
            raise ImproperlyConfiguredException(f"{route.path} must be an HTTP route, with a guard")
        for handler in route.route_handlers:
            by_litestar = handler.fn.__module__.startswith("litestar.")
            if not (by_litestar and handler.http_methods == {"OPTIONS"}):
                for method in handler.http_methods:
                    handler.opt["terms"] = _terms(method, route, handler)


def terms_of(scope: Scope) -> RouteTerms | None:
    """None for a request that has reached no route of ours."""
    handler = scope.get("route_handler")
    return handler.opt.get("terms") if handler else None


def documented(app: Litestar) -> list[tuple[HTTPRouteHandler, RouteTerms]]:
    """In a fixed order."""
    return [
        (handler, handler.opt["terms"])
        for route in app.routes
        if isinstance(route, HTTPRoute)
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
        for handler in route.route_handlers
        if method in handler.http_methods and handler.resolve_include_in_schema()
    ]


def _terms(method: str, route: HTTPRoute, handler: HTTPRouteHandler) -> RouteTerms:
    guards = [each for each in handler.resolve_guards() if isinstance(each, RoleGuard)]
    if not (guards and all(guard.roles for guard in guards)):
        raise ImproperlyConfiguredException(
            f'{method} {route.path} needs one guard that names a role: guards=[requires("admin")]'
        )
    if (rate := handler.opt.get("rate", "")) not in get_args(Rate):
        raise ImproperlyConfiguredException(
            f'{method} {route.path} needs opt={{"rate": ...}}, one of {", ".join(get_args(Rate))}'
        )
    if any(layer.before_request for layer in handler.ownership_layers[1:]):
        raise ImproperlyConfiguredException(
            f"{method} {route.path}: before_request would replace the app's. Use a dependency."
        )
    fields = list(_fields(handler, handler.parsed_fn_signature))
    query = {
        getattr(field.kwarg_definition, "name", None) or field.name: field
        for field in fields
        if field.name not in {*RESERVED_KWARGS, *route.path_parameters}
        and getattr(field.kwarg_definition, "param_type", ParamType.QUERY) == ParamType.QUERY
    }
    return RouteTerms(
        method=method,
        path=route.path_format + handler.opt.get("path_suffix", ""),
        guard=guards[-1],
        rate=rate,
        queued=handler.opt.get("queued", rate in ("list", "feed")),
        query=query,
        any_query=handler.opt.get("any_query", False),
        data=next((field.annotation for field in fields if field.name == "data"), None),
    )


def _fields(handler: HTTPRouteHandler, signature: ParsedSignature) -> Iterator[FieldDefinition]:
    """The parameters that come from the request, for a handler and for its dependencies."""
    for name, field in signature.parameters.items():
        if provider := handler.resolve_dependencies().get(name):
            yield from _fields(handler, provider.parsed_fn_signature)
        else:
            yield field

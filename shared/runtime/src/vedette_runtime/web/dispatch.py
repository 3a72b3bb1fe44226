"""Hands an ordinary request straight to its endpoint."""

import re
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Any

from litestar import Litestar
from litestar.routes import HTTPRoute
from litestar.types import ASGIApp, Receive, Send

ENDPOINT = "endpoint"  # where a handler's `opt` holds it
_PLAIN_HOST = re.compile(rb"[A-Za-z0-9.-]+(?::[0-9]+)?")
_ANY = "/"  # stands for a parameter, since no segment can be it


@dataclass(slots=True)
class _Node:
    below: dict[str, "_Node"] = field(default_factory=dict)
    # By method, each with the names of its parameters.
    endpoints: dict[str, tuple[ASGIApp, tuple[str, ...]]] = field(default_factory=dict)
    takes_the_rest: bool = False


def directly(app: Litestar, otherwise: ASGIApp) -> ASGIApp:
    """Litestar's layers are for OPTIONS, a browser's request, an odd host and an unknown path.

    Passing through them and its router would cost the other requests a third of a lookup.
    """
    root = _tree(app)

    def dispatch(scope: Any, receive: Receive, send: Send) -> Awaitable[None]:
        headers = dict(reversed(scope["headers"]))  # of two alike, Litestar heeds the first
        ordinary = b"origin" not in headers and _PLAIN_HOST.fullmatch(headers.get(b"host", b""))
        return ((ordinary and _route(root, scope)) or otherwise)(scope, receive, send)

    return dispatch


def _route(node: _Node, scope: Any) -> ASGIApp | None:
    """A fixed segment wins over a parameter. The endpoint reads a `:path` parameter itself."""
    values = []
    for segment in filter(None, scope["path"].split("/")):
        if segment in node.below:
            node = node.below[segment]
        elif _ANY in node.below:
            node = node.below[_ANY]
            if node.takes_the_rest:
                break
            values.append(segment)
        else:
            return None
    endpoint, names = node.endpoints.get(scope["method"], (None, ()))
    scope["path_params"] = dict(zip(names, values, strict=False)) if values else {}
    return endpoint


def _tree(app: Litestar) -> _Node:
    root = _Node()
    for route in (each for each in app.routes if isinstance(each, HTTPRoute)):
        node = root
        for part in route.path_components:
            node = node.below.setdefault(part if isinstance(part, str) else _ANY, _Node())
        names = tuple(route.path_parameters)
        node.takes_the_rest = route.path.endswith(":path}")
        for handler in route.route_handlers:
            if endpoint := handler.opt.get(ENDPOINT):
                node.endpoints |= dict.fromkeys(handler.http_methods, (endpoint, names))
    return root

"""Hands an ordinary request straight to its endpoint."""

import re
from typing import Any

from litestar import Litestar
from litestar.exceptions import HTTPException
from litestar.types import ASGIApp, Receive, Send
from litestar.utils import normalize_path

_PLAIN_HOST = re.compile(rb"[A-Za-z0-9.-]+(?::[0-9]+)?")


def directly(app: Litestar, otherwise: ASGIApp) -> ASGIApp:
    """Litestar's layers are for a browser's request, an odd host and a path with no route.

    The rest need only its router, and passing through the layers would cost a third of a lookup.
    """
    find = app.asgi_router.handle_routing

    async def dispatch(scope: Any, receive: Receive, send: Send) -> None:
        headers, handler = dict(scope["headers"]), otherwise
        if b"origin" not in headers and _PLAIN_HOST.fullmatch(headers.get(b"host", b"")):
            try:  # noqa: SIM105 - suppress() costs three calls
                handler, _, _, scope["path_params"], _ = find(
                    normalize_path(scope["path"]), scope.get("method")
                )
            except HTTPException:
                pass
        await handler(scope, receive, send)

    return dispatch

"""Hands an ordinary request straight to its endpoint."""

import re
from typing import Any

from litestar import Litestar
from litestar.exceptions import HTTPException
from litestar.types import ASGIApp, Receive, Send
from litestar.utils import normalize_path

_PLAIN_HOST = re.compile(rb"[A-Za-z0-9.-]+(?::[0-9]+)?")


def directly(app: Litestar, otherwise: ASGIApp) -> ASGIApp:
    """Litestar's layers are for OPTIONS, a browser's request, an odd host and an unknown path.

    The rest need only its router, and passing through the layers would cost a third of a lookup.
    """
    find = app.asgi_router.handle_routing

    async def dispatch(scope: Any, receive: Receive, send: Send) -> None:
        handler = otherwise
        if _is_ordinary(scope):
            try:  # noqa: SIM105 - suppress() costs three calls
                handler, _, _, scope["path_params"], _ = find(
                    normalize_path(scope["path"]), scope["method"]
                )
            except HTTPException:
                pass
        await handler(scope, receive, send)

    return dispatch


def _is_ordinary(scope: Any) -> bool:
    headers = dict(reversed(scope["headers"]))  # of two alike, Litestar heeds the first
    if scope["method"] == "OPTIONS" or b"origin" in headers:
        return False
    return bool(_PLAIN_HOST.fullmatch(headers.get(b"host", b"")))

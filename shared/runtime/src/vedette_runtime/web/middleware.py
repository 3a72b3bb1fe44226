"""What every request gets, whether it reaches a route or not."""

import asyncio
import itertools
import secrets
import time
from typing import Any

import structlog
from litestar import Litestar
from litestar.response.base import ASGIResponse
from litestar.types import Receive, Send

from vedette_runtime.concurrency.yielding import give_way
from vedette_runtime.runtime import Runtime
from vedette_runtime.telemetry import logs
from vedette_runtime.web import cors
from vedette_runtime.web.call import Call
from vedette_runtime.web.hot_routes import Header, HotRoutes
from vedette_runtime.web.refusals import refusal
from vedette_runtime.web.route_terms import RouteTerms, terms_of

logger = structlog.get_logger()
_PIECE = 64 * 1024
_ABANDONED = 499  # as nginx logs a client that left before the answer
_READS = ("lookup", "list", "feed")


class Conventions:
    """ASGI middleware. It goes around the app, because Litestar's own runs only after routing."""

    def __init__(self, app: Litestar, runtime: Runtime) -> None:
        self._app = app
        self._hot = HotRoutes(app, runtime.parts)
        self._runtime = runtime
        prefix = secrets.token_hex(6)
        self._ids = (f"{prefix}-{number:x}" for number in itertools.count())
        self._logs_all = runtime.settings.log_level == "debug"

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, request_id = time.perf_counter(), next(self._ids)
        logs.request_id.set(request_id)
        call, answered = Call(self._runtime, scope, receive), False

        async def send_on(message: Any) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                if call.working:
                    await call.working.aclose()
                self._record(
                    call, terms_of(scope), message["status"], time.perf_counter() - started
                )
                message["headers"] = _completed(message["headers"], call, request_id)
                await send(message)
            elif call.method == "HEAD":
                await send({"type": "http.response.body", "body": b"", "more_body": False})
                if message.get("more_body"):
                    call.cut_off()
                    await asyncio.Future()
            elif len(message["body"]) > _PIECE and not message.get("more_body"):
                await send_in_pieces(call, message["body"], send)
            else:
                await send(message)

        if call.method == "HEAD":
            scope["method"] = "GET"
        app: Any = self._hot.claim(call, scope) or self._app
        if call.method == "OPTIONS" and (
            error := cors.preflight_error(self._app.cors_config, call.headers)
        ):
            app = ASGIResponse(body=refusal(error).content, status_code=error.status)
        await call.run(app(scope, receive, send_on))
        if not answered:
            self._record(call, terms_of(scope), _ABANDONED, time.perf_counter() - started)

    def _record(self, call: Call, terms: RouteTerms | None, status: int, seconds: float) -> None:
        runtime = self._runtime
        if self._logs_all:
            # The route and not the address, which may hold a key.
            route, ms = terms and terms.path, round(seconds * 1000, 1)
            logger.debug("request", method=call.method, route=route, status=status, ms=ms)
        if terms is None:
            return
        runtime.metrics.observe(terms.method, terms.path, status, seconds)
        if terms.rate != "free":
            for note in runtime.on_answer:
                note(status)
        if call.who and status < 400 and terms.rate in _READS:
            runtime.gate.note_read(call.who, terms.path, call.address)


def _completed(headers: list[Header], call: Call, request_id: str) -> list[Header]:
    named = dict(headers)
    added = [(b"x-content-type-options", b"nosniff"), (b"x-request-id", request_id.encode())]
    if b"cache-control" not in named:
        added.append((b"cache-control", b"no-store"))
    if remaining := call.remaining:
        added.append((b"ratelimit-limit", b"%d" % remaining.limit))
        added.append((b"ratelimit-remaining", b"%d" % remaining.left))
        added.append((b"ratelimit-reset", b"%d" % remaining.reset_seconds))
    # The server may close such a connection, and a client that was not told would reuse it.
    if call.has_unread_body:
        added.append((b"connection", b"close"))
    # Litestar's CORS replaces Vary, which would let a cache mix up gzipped and plain answers.
    if named.get(b"vary") == b"Origin":
        added.append((b"vary", b"Accept-Encoding"))
    if b"GET" in named.get(b"allow", b""):
        headers = [(n, value + b", HEAD" if n == b"allow" else value) for n, value in headers]
    return [*headers, *added]


async def send_in_pieces(call: Call, body: bytes, send: Send) -> None:
    """Sent whole, a large list would be copied once for each slow reader."""
    with call.runtime.downloads.sending(call.tenant, body, call.cut_off):
        for start in range(0, len(body), _PIECE):
            await give_way()  # sending alone does not yield while the socket has room
            piece, more = body[start : start + _PIECE], start + _PIECE < len(body)
            with call.unless_stalled():
                await send({"type": "http.response.body", "body": piece, "more_body": more})

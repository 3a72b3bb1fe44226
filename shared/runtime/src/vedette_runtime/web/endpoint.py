"""Runs a route: admit, decode, call the handler, wrap the answer."""

import itertools
import secrets
import time
from typing import Any
from urllib.parse import unquote

import structlog
from litestar.types import HTTPScope, Receive, Send

from vedette_runtime.db import page_size
from vedette_runtime.decoding.requests import decode_body, decode_query
from vedette_runtime.errors import ApiError, Invalid, NotFound
from vedette_runtime.limits.downloads import LARGE_BYTES
from vedette_runtime.limits.meter import Exceeded, Remaining
from vedette_runtime.runtime import Runtime
from vedette_runtime.telemetry import logs
from vedette_runtime.web import admission
from vedette_runtime.web.call import Call
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Route
from vedette_schema.wire import Collection, Success, encode

logger = structlog.get_logger()


class Endpoint:
    def __init__(self, runtime: Runtime, route: Route) -> None:
        self._runtime = runtime
        self._route = route
        self._body = route.hints.get("body")
        self._query = route.hints.get("query")
        per_request = {"call", "body", "query", "return", *route.parameters}
        self._parts = {
            name: runtime.part(kind)
            for name, kind in route.hints.items()
            if name not in per_request
        }
        self._wants_call = "call" in route.hints
        # How many slashes precede a parameter that takes the rest of the path.
        self._rest_after = route.path.count("/") if route.path.endswith(":path}") else 0
        self._is_read = route.rate in ("lookup", "list", "feed")
        self._queued = route.rate in ("list", "feed") if route.queued is None else route.queued
        self._observe = runtime.metrics.observer(route.method, route.template)
        prefix = secrets.token_hex(6)
        self._ids = (f"{prefix}-{number:x}" for number in itertools.count())
        self._logs_all = runtime.settings.log_level == "debug"

    async def __call__(self, scope: HTTPScope, receive: Receive, send: Send) -> None:
        reply = await self._answer(scope, receive)
        if len(reply.body) < LARGE_BYTES:
            await reply(scope, receive, send)
        else:
            async with self._runtime.downloads.sending(reply.tenant, reply.body):
                await reply(scope, receive, send)

    async def _answer(self, scope: HTTPScope, receive: Receive) -> Reply:
        started, request_id = time.perf_counter(), next(self._ids)
        logs.request_id.set(request_id)
        route, remaining = self._route, None
        try:
            call, params = Call(self._runtime, scope, receive), self._path_params(scope)
            if not route.own_check:
                await admission.authenticate(call, route, scope["query_string"])
                remaining = admission.charge(call, route, params)
                admission.authorise(call, route)
            reply = await self._run(call, scope, params)
            reply.tenant = call.tenant
        except ApiError as error:
            reply = route.refuse(error)
            remaining = error.remaining if isinstance(error, Exceeded) else remaining
        except Exception:
            logger.exception("a request failed", method=route.method, route=route.template)
            reply = route.refuse(ApiError(f"Unexpected error. The log has it as {request_id}."))
        self._finish(reply, request_id, remaining, time.perf_counter() - started)
        return reply

    async def _run(self, call: Call, scope: HTTPScope, params: dict[str, str]) -> Reply:
        route = self._route
        if not self._rest_after and not all(map(str.isprintable, params.values())):
            raise NotFound("No id has such characters.")
        arguments: dict[str, Any] = self._parts | params
        if self._wants_call:
            arguments["call"] = call
        if self._query:
            arguments["query"] = decode_query(scope["query_string"], self._query, route.query_names)
        elif scope["query_string"]:
            decode_query(scope["query_string"], None, route.query_names)
        if self._body:
            limit = self._runtime.settings.max_body_bytes
            call.body = b"".join([chunk async for chunk in call.chunks(limit)])
            arguments["body"] = decode_body(call.body, self._body)
        if self._queued:
            async with call.among_queries():
                result = await route.handler(**arguments)
        else:
            result = await route.handler(**arguments)
        if self._is_read and call.who and self._runtime.gate.audits_reads:
            self._runtime.reads.note(call.who.credential, route.resource, call.address)
        if isinstance(result, Reply):
            return result
        wrapped = result if isinstance(result, Collection) else Success(True, result)
        if isinstance(wrapped.data, list):
            wrapped.data = page_size.encoded(wrapped.data)
        return Reply(encode(wrapped), status=route.status)

    def _path_params(self, scope: HTTPScope) -> dict[str, str]:
        params: dict[str, str] = scope["path_params"]
        if not self._rest_after:
            return params
        # Litestar folds slashes, which would corrupt a URL, so the raw path is decoded here.
        parts = scope["raw_path"].partition(b"?")[0].lstrip(b"/").split(b"/", self._rest_after - 1)
        try:
            return params | {self._route.parameters[-1]: unquote(parts[-1], errors="strict")}
        except UnicodeError:
            raise Invalid("The path is not valid UTF-8.") from None

    def _finish(
        self, reply: Reply, request_id: str, remaining: Remaining | None, seconds: float
    ) -> None:
        reply.headers["x-request-id"] = request_id
        if remaining:
            reply.headers["ratelimit-limit"] = str(remaining.limit)
            reply.headers["ratelimit-remaining"] = str(remaining.left)
            reply.headers["ratelimit-reset"] = str(remaining.reset_seconds)
        if reply.status == 401 and self._route.feed:
            reply.headers["www-authenticate"] = 'Basic realm="Vedette", Bearer'
        self._observe(reply.status, seconds)
        if self._route.rate != "free":
            for note in self._runtime.on_answer:
                note(reply.status)
        if self._logs_all:
            # The template and not the address, which may hold a key.
            route, ms = self._route, round(seconds * 1000, 1)
            logger.debug(
                "request", method=route.method, route=route.template, status=reply.status, ms=ms
            )

"""One request, as a route sees it."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
)
from typing import TypeVar

from litestar.types import HTTPScope, Receive, Scope

from vedette_runtime.access.directory import Caller
from vedette_runtime.audit import store as audit
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.db import idempotency
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden, Invalid, TimedOut, TooLarge, Unauthorised
from vedette_runtime.limits.gate import Rate
from vedette_runtime.limits.meter import Remaining
from vedette_runtime.runtime import Runtime
from vedette_schema.wire import Timestamp, decode

T = TypeVar("T")
_SLOWEST_BYTES_A_SECOND = 500
_STALL_SECONDS = 60


class Call:
    """Who is asking, and what the request holds. Handlers get it as the dependency `call`."""

    who: Caller | None = None
    token = ""
    body = b""
    remaining: Remaining | None = None  # of the tightest allowance that it was counted in
    working: AsyncExitStack | None = None  # what it holds until its answer starts
    _on_end: tuple[Callable[[], object], ...] = ()
    _has_body = _has_read_all = _is_cut_off = False

    def __init__(self, runtime: Runtime, scope: HTTPScope, receive: Receive) -> None:
        self.runtime = runtime
        self.db = runtime.db
        self.method = scope["method"]
        self.headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
            self.headers[name] = f"{self.headers[name]},{value}" if name in self.headers else value
        peer = scope["client"][0] if scope["client"] else "unknown"
        self.address = runtime.proxies.client(peer, self.headers.get("x-forwarded-for"))
        self.raw_path, self.raw_query = scope["raw_path"], scope["query_string"]
        self._receive = receive
        self._task = asyncio.current_task()
        scope["state"]["call"] = self

    @staticmethod
    def of(scope: Scope) -> "Call":
        call: Call = scope["state"]["call"]
        return call

    async def run(self, request: Awaitable[None]) -> None:
        """See the request to its end, however that comes, and release what it holds."""
        try:
            await request
        except asyncio.CancelledError:
            if not self._is_cut_off:
                raise
        finally:
            if self.working:
                await self.working.aclose()
            for callback in self._on_end:
                callback()
            # Both refer back to this object, and would delay freeing it.
            self._task, self._on_end = None, ()

    def cut_off(self) -> None:
        """Abandon the request. If its answer has begun, the connection is closed."""
        if self._task and not self._is_cut_off:
            self._is_cut_off = True
            self._task.cancel()

    @contextmanager
    def unless_stalled(self) -> Iterator[None]:
        """Cut off a client that takes a minute to read the piece which the block sends."""
        alarm = asyncio.get_running_loop().call_later(_STALL_SECONDS, self.cut_off)
        try:
            yield
        finally:
            alarm.cancel()

    def on_end(self, callback: Callable[[], object]) -> None:
        """Call this once the answer is sent, or the request has failed."""
        self._on_end += (callback,)

    async def until_answered(self, held: AbstractAsyncContextManager[None]) -> None:
        self.working = self.working or AsyncExitStack()
        await self.working.enter_async_context(held)

    def charge(self, rate: Rate, params: dict[str, str]) -> None:
        """Count the request in each of its allowances."""
        for allowance in self.runtime.gate.allowances(self.who, self.address, rate, params):
            remaining = self.runtime.meter.charge(allowance)
            if self.remaining is None or remaining.left < self.remaining.left:
                self.remaining = remaining

    @property
    def caller(self) -> Caller:
        if self.who is None:
            raise Unauthorised("A credential is needed: send Authorization: Bearer <token>.")
        return self.who

    @property
    def now(self) -> Timestamp:
        return self.db.clock.now()

    @property
    def trusted(self) -> bool:
        return self.who is not None and self.who.trusted

    @property
    def tenant(self) -> str:
        """Whose share of costly work it uses. All anonymous readers have one between them."""
        return self.who.org.id if self.who else ""

    def scope(self, named: str | None = None) -> str | None:
        """The organisation whose data to show. None, for an operator, means all of them."""
        if self.caller.is_operator:
            return named
        if named not in (None, self.caller.org.id):
            raise Forbidden("org_id: only an operator may name another organisation")
        return self.caller.org.id

    def sees(self, org_id: str) -> bool:
        return self.scope() in (None, org_id)

    def audit(
        self,
        tx: Transaction,
        action: audit.Change,
        resource: str,
        details: str,
        org_id: str | None = None,
        *,
        marked: bool = False,
    ) -> None:
        """Write the request's audit entry, for the organisation whose data it changed.

        A `marked` one is hidden from the operators of other organisations.
        """
        key = self.caller.credential
        actor = audit.Actor(org_id or key.org_id, key.name, key.hint, self.address)
        audit.record(tx, actor, action, resource, details, marked=marked)

    @property
    def digest(self) -> bytes:
        """What a retry must share with the first request."""
        return hashlib.sha256(b"\0".join([self.raw_path, self.raw_query, self.body])).digest()

    async def once(self, kind: type[T], work: Callable[[Transaction], Awaitable[T]]) -> T:
        """Do `work` in a transaction, unless the Idempotency-Key says that it was done."""
        async with self.db.transaction() as tx:
            if not (key := self.headers.get("idempotency-key")):
                result = await work(tx)
                if not tx.events:  # the work may have found that a repeat is stored already
                    tx.wait_for_standby()
                return result
            sender = self.caller.credential.id
            if first := await idempotency.claim(tx, sender, key, self.digest):
                return decode(first, kind)
            result = await work(tx)
            idempotency.remember(tx, sender, key, result)
            return result

    @asynccontextmanager
    async def in_queue(self, queue: FairQueue) -> AsyncIterator[None]:
        """Do costly work in the organisation's turn, and cancel it if the client leaves."""
        async with self.while_connected(), queue.place(self.tenant):
            yield

    def among_queries(self) -> AbstractAsyncContextManager[None]:
        return self.in_queue(self.runtime.queries)

    async def wait_in(self, queue: FairQueue) -> None:
        """Take a place, unless the client leaves first. The caller gives it back."""
        async with self.while_connected():
            await queue.enter(self.tenant)

    @asynccontextmanager
    async def while_connected(self) -> AsyncIterator[None]:
        """Abandon the request if the client hangs up during the block. Read the body first."""

        async def watch() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass
            self.cut_off()

        watcher = asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()

    @property
    def has_unread_body(self) -> bool:
        if self._has_read_all:
            return False
        return self.headers.get("content-length", "0") != "0" or "transfer-encoding" in self.headers

    async def read_body(self) -> bytes:
        if not self._has_body:
            limit = self.runtime.settings.max_body_bytes
            self.body = b"".join([chunk async for chunk in self.chunks(limit)])
            self._has_body = True
        return self.body

    async def chunks(self, limit: int) -> AsyncIterator[bytes]:
        """The body as it arrives, refused as soon as it is known to pass `limit` bytes."""
        declared = self.headers.get("content-length", "")
        size, received, more = int(declared) if declared.isdecimal() else 0, 0, True
        # Waiting for the empty piece that follows the last would cost a sixth of a heartbeat.
        whole = size or None  # the server drops a length that is sent with chunks
        patience = longest = self.runtime.settings.body_timeout_seconds
        while more and size <= limit:
            started = time.monotonic()
            try:
                async with asyncio.timeout(patience):
                    message = await self._receive()
            except TimeoutError:
                raise TimedOut(
                    "The body stopped arriving, or came at less than "
                    f"{_SLOWEST_BYTES_A_SECOND} bytes a second."
                ) from None
            if message["type"] != "http.request":
                raise Invalid("The connection closed before the body was complete.")
            # Waiting spends patience and bytes earn it back, or a trickle could go on for ever.
            earned = len(message["body"]) / _SLOWEST_BYTES_A_SECOND
            patience = min(longest, max(0, patience - (time.monotonic() - started)) + earned)
            received += len(message["body"])
            size, more = max(size, received), message.get("more_body", False) and received != whole
            yield message["body"]
        if size > limit:
            raise TooLarge(f"The body is larger than the limit of {limit} bytes.")
        if received < size:
            raise Invalid("The connection closed before the body was complete.")
        self._has_read_all = True

"""One request, as a route sees it."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from litestar.types import HTTPScope, Receive

from vedette_runtime.access.directory import Caller
from vedette_runtime.audit import store as audit
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.db import idempotency
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden, Invalid, TimedOut, TooLarge, Unauthorised
from vedette_runtime.limits.meter import DAY, Allowance
from vedette_runtime.runtime import Runtime
from vedette_runtime.web.streaming import hang_up
from vedette_schema.access import TIERS, Organisation, Tier
from vedette_schema.wire import Timestamp, decode

T = TypeVar("T")
_SLOWEST_BYTES_A_SECOND = 500


class Call:
    __slots__ = (
        "_receive",
        "_scope",
        "address",
        "body",
        "db",
        "headers",
        "runtime",
        "token",
        "who",
    )

    def __init__(self, runtime: Runtime, scope: HTTPScope, receive: Receive) -> None:
        self.runtime = runtime
        self.db = runtime.db
        self.headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
            self.headers[name] = f"{self.headers[name]},{value}" if name in self.headers else value
        peer = scope["client"][0] if scope["client"] else "unknown"
        self.address = runtime.proxies.client(peer, self.headers.get("x-forwarded-for"))
        self.who: Caller | None = None
        self.token = ""
        self.body = b""
        self._scope = scope
        self._receive = receive

    @property
    def caller(self) -> Caller:
        if self.who is None:
            raise Unauthorised("A credential is needed: send Authorization: Bearer <token>.")
        return self.who

    @property
    def method(self) -> str:
        return self._scope["method"]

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

    def require_trust(self, action: str) -> None:
        if not self.trusted:
            raise Forbidden(
                f"Only an organisation that the operator trusts may {action}.", "untrusted"
            )

    def require_tier(self, needed: Tier, feature: str, org: Organisation | None = None) -> None:
        """Of the caller's organisation, or of the one that it acts for."""
        held = (org or self.caller.org).tier_at(self.now)
        if TIERS.index(held) < TIERS.index(needed):
            message = f"{feature} needs the tier {needed}; the organisation has {held}."
            raise Forbidden(message, "tier_required")

    def scope(self, named: str | None = None) -> str | None:
        """The organisation whose data to show. None, for an operator, means all of them."""
        if self.caller.is_operator:
            return named
        if named not in (None, self.caller.org.id):
            raise Forbidden("org_id: only an operator may name another organisation")
        return self.caller.org.id

    def sees(self, org_id: str) -> bool:
        return self.scope() in (None, org_id)

    async def acting_for(self, named: str | None) -> Organisation:
        """The organisation that a new thing will belong to."""
        org_id = self.scope(named)
        if org_id is None or org_id == self.caller.org.id:
            return self.caller.org
        return await self.runtime.directory.adopt(org_id)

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

    def charge_storage(self, tx: Transaction, sender_id: str) -> None:
        """Count the body against what an agent or a community key may store in a day.

        Call it within the work of `once`, which a retry does not repeat.
        """
        limit = self.runtime.settings.stored_bytes_per_day
        allowance = Allowance(f"{sender_id} bytes", limit, "stored bytes a day", DAY)
        self.runtime.meter.charge_on_commit(tx, allowance, len(self.body))

    async def once(self, kind: type[T], work: Callable[[Transaction], Awaitable[T]]) -> T:
        """Do `work` in a transaction, unless the Idempotency-Key says that it was done."""
        async with self.db.transaction() as tx:
            if not (key := self.headers.get("idempotency-key")):
                return await work(tx)
            sender = self.caller.credential.id
            request = b"\0".join([self._scope["raw_path"], self._scope["query_string"], self.body])
            if first := await idempotency.claim(tx, sender, key, hashlib.sha256(request).digest()):
                return decode(first, kind)
            result = await work(tx)
            idempotency.remember(tx, sender, key, result)
            return result

    @asynccontextmanager
    async def among_queries(self) -> AsyncIterator[None]:
        """Run a costly query in the organisation's turn, and cancel it if the client leaves."""
        async with self.while_connected(), self.runtime.queries.place(self.tenant):
            yield

    async def wait_in(self, queue: FairQueue) -> None:
        """Take a place, unless the client leaves first. The caller gives it back."""
        async with self.while_connected():
            await queue.enter(self.tenant)

    @asynccontextmanager
    async def while_connected(self) -> AsyncIterator[None]:
        """Cancel the block if the client hangs up. Read the body first."""

        async def watch() -> None:
            await hang_up(self._receive)
            scope.reschedule(0)

        try:
            async with asyncio.timeout(None) as scope:
                watcher = asyncio.create_task(watch())
                try:
                    yield
                finally:
                    watcher.cancel()
        except TimeoutError:
            if scope.expired():
                raise Invalid("The connection closed before the answer was ready.") from None
            raise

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

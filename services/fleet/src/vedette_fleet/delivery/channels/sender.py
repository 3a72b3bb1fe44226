"""Works through the deliveries that are due."""

import asyncio
from datetime import timedelta
from functools import partial

import structlog

from vedette_fleet.delivery.channels import dispatch, messages, store, transport
from vedette_fleet.settings import FleetSettings
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.concurrency.loops import repeat
from vedette_runtime.encryption.vault import Vault, WrongKey
from vedette_runtime.runtime import Runtime
from vedette_schema.channels import DeliveryStatus

logger = structlog.get_logger()

# Longer than an attempt can take, so that two workers do not make the same one.
_LEASE = timedelta(seconds=3 * transport.TIMEOUT_SECONDS)
_POLL_SECONDS = 2
_PATIENCE = timedelta(days=1)
_FIRST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(minutes=15)


def start(runtime: Runtime, settings: FleetSettings) -> None:
    db, sender = runtime.db, Sender(runtime, settings)
    runtime.repeat("queue deliveries", lambda: dispatch.queue_next(db, sender.wake.set), 0.5)
    runtime.repeat("send deliveries", sender.run, _POLL_SECONDS)
    runtime.limit_ahead("channels", "busy_until", _LEASE)
    runtime.limit_ahead("deliveries", "next_attempt_at", _LONGEST_PAUSE)
    runtime.retain("deliveries", "created_at", timedelta(days=settings.delivery_days))


class Sender:
    """Sends deliveries in parallel, with a cap per organisation so that none can stall the rest."""

    def __init__(self, runtime: Runtime, settings: FleetSettings) -> None:
        self.wake = asyncio.Event()
        self._runtime = runtime
        self._db = runtime.db
        self._settings = settings
        # `waiting` is 0 because deliveries wait in the database, not in memory.
        self._queue = FairQueue("deliveries", places=64, share=4, waiting=0)

    async def run(self) -> None:
        """Send until cancelled, which also ends running attempts before the database closes."""
        async with asyncio.TaskGroup() as attempts:
            step = partial(self._start_next, attempts)
            await repeat("send deliveries", step, _POLL_SECONDS, self.wake)

    async def _start_next(self, attempts: asyncio.TaskGroup) -> bool:
        queue, now = self._queue, self._db.clock.now()
        if queue.is_full:
            return False
        full = [org_id for org_id in queue.holders if not queue.has_room(org_id)]
        if attempt := await store.claim(self._db, now, now + _LEASE, queue.holders, full):
            await queue.enter(attempt.org_id)
            attempts.create_task(self._send(attempt))
        return attempt is not None

    async def _send(self, attempt: store.Attempt) -> None:
        try:
            await send(self._runtime, attempt, self._settings)
        except Exception:
            logger.exception("a delivery failed, and is tried again when its lease ends")
        finally:
            self._queue.leave(attempt.org_id)
            self.wake.set()


def pause_after(attempts: int) -> timedelta:
    return min(_FIRST_PAUSE * (1 << min(attempts - 1, 10)), _LONGEST_PAUSE)


async def send(runtime: Runtime, attempt: store.Attempt, settings: FleetSettings) -> None:
    db = runtime.db
    now = db.clock.now()
    status: DeliveryStatus = "delivered"
    error = retry_at = None
    try:
        await _post(attempt, runtime, settings)
    except (transport.NotDelivered, WrongKey) as cause:
        status, error = "failed", str(cause)
        if now - attempt.created_at < _PATIENCE:
            status, retry_at = "pending", db.clock.now() + pause_after(attempt.attempts)
    async with db.transaction() as tx:
        await store.finish(tx, attempt, status, error, retry_at)


async def _post(attempt: store.Attempt, runtime: Runtime, settings: FleetSettings) -> None:
    vault, sealed_secret = runtime.part(Vault), attempt.sealed_secret
    url = vault.open(attempt.sealed_url, attempt.channel_id)
    secret = vault.open(sealed_secret, attempt.channel_id) if sealed_secret else None
    headers = messages.headers(attempt.id, attempt.body, secret, runtime.db.clock.now())
    # Read at each attempt, because the operator may have withdrawn its trust.
    org = await runtime.directory.organisation(attempt.org_id)
    await transport.post(url, headers, attempt.body, org, settings)

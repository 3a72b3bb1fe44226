"""Works through the deliveries that are due."""

import asyncio
from datetime import timedelta

from vedette_fleet.channels import dispatch, messages, posting, store
from vedette_fleet.settings import FleetSettings
from vedette_runtime.db.pool import Database
from vedette_runtime.runtime import Runtime
from vedette_schema.channels import DeliveryStatus

_SENDERS = 4
# Longer than an attempt can take, so that two workers do not make the same one.
_LEASE = timedelta(seconds=3 * posting.TIMEOUT_SECONDS)
_PATIENCE = timedelta(days=1)
_FIRST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(minutes=15)


def start(runtime: Runtime, settings: FleetSettings) -> None:
    db, queued = runtime.db, asyncio.Event()
    runtime.repeat("queue deliveries", lambda: dispatch.queue_next(db, queued.set), 0.5)
    for _ in range(_SENDERS):
        runtime.repeat("send deliveries", lambda: send_next(db, settings), 2, queued)
    runtime.retain("deliveries", "created_at", timedelta(days=settings.delivery_days))


def pause_after(attempts: int) -> timedelta:
    return min(_FIRST_PAUSE * (1 << min(attempts - 1, 10)), _LONGEST_PAUSE)


async def send_next(db: Database, settings: FleetSettings) -> bool:
    now = db.clock.now()
    if (attempt := await store.claim(db, now, now + _LEASE)) is None:
        return False
    headers = messages.headers(attempt.id, attempt.body, attempt.secret, now)
    status: DeliveryStatus = "delivered"
    error = retry_at = None
    try:
        await posting.post(attempt.url, headers, attempt.body, settings)
    except posting.NotDelivered as cause:
        status, error = "failed", str(cause)
        if now - attempt.created_at < _PATIENCE:
            status, retry_at = "pending", db.clock.now() + pause_after(attempt.attempts)
    async with db.transaction() as tx:
        await store.finish(tx, attempt, status, error, retry_at)
    return True

"""Works through the deliveries that are due."""

import asyncio
from datetime import timedelta
from functools import partial

import structlog

from vedette_fleet.delivery.channels import dispatch, messages, pacing, store, transport
from vedette_fleet.delivery.channels.handover import hand_over
from vedette_fleet.delivery.channels.notices.text import plain
from vedette_fleet.settings import FleetSettings
from vedette_runtime.concurrency.fair_queue import FairQueue
from vedette_runtime.concurrency.loops import repeat
from vedette_runtime.ids import new_id
from vedette_runtime.runtime import Runtime

logger = structlog.get_logger()

# Longer than an attempt can take, so that two workers do not make the same one.
_LEASE = timedelta(seconds=3 * transport.TIMEOUT_SECONDS)
_POLL_SECONDS = 2
_PATIENCE = timedelta(days=1)
_FIRST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(minutes=15)


def start(runtime: Runtime, settings: FleetSettings) -> None:
    db, sender = runtime.db, Sender(runtime, settings)
    queue_next = partial(dispatch.queue_next, db, settings.portal_url, sender.wake.set)
    runtime.repeat("queue deliveries", queue_next, 0.5)
    runtime.provide(channel_tests=FairQueue("channel tests", places=16, share=2, waiting=8))
    runtime.repeat("send deliveries", sender.run, _POLL_SECONDS)
    runtime.limit_ahead("channels", "busy_until", _LEASE)
    runtime.limit_ahead("channels", "sent_at")
    runtime.limit_ahead("channels", "quiet_until", pacing.LONGEST_QUIET)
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
    db, ids = runtime.db, [attempt.id]
    message: str | list[messages.Item] | None = attempt.body
    if message is None:
        async with db.transaction() as tx:
            quiet_until = pacing.quiet_after(tx.now, attempt.sent_at, attempt.quiet_until)
            message = await store.fold(tx, attempt, quiet_until)
        if not (ids := [each.id for each in message]):  # the channel is gone, or the lease is
            return
    error = await hand_over(runtime, settings, attempt, attempt.id, message)
    async with db.transaction() as tx:
        retry_at = tx.now + pause_after(attempt.attempts)
        await store.finish(tx, attempt, ids, error, retry_at, tx.now - _PATIENCE)


async def send_test(runtime: Runtime, to: store.Receiver, settings: FleetSettings) -> str | None:
    """Send a message past the queue. Returns the cause if it fails."""
    text = f'This is a test of the Vedette channel "{plain(to.name)}".'
    link = messages.link(settings.portal_url, "/")
    item = messages.Item(new_id("msg"), "channel_test", text, link, runtime.db.clock.now())
    data = {"channelId": to.channel_id}
    message = messages.for_webhook(item, to.org_id, data) if to.type == "webhook" else [item]
    return await hand_over(runtime, settings, to, item.id, message)

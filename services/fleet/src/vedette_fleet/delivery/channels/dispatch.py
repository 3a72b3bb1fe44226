"""Turns entries of the event log into deliveries.

The position in the log is saved in the same transaction, so each entry is queued exactly once.
"""

from collections.abc import Callable

from vedette_fleet.delivery.channels import messages, store
from vedette_runtime.db.pool import Database
from vedette_runtime.events import store as log
from vedette_runtime.ids import new_id
from vedette_schema.channels import AlertTriggered
from vedette_schema.events import Entry

_POSITION = "channels"


async def queue_next(db: Database, on_queued: Callable[[], object]) -> bool:
    """Queue the deliveries for the next entries, and return whether more may be left."""
    if not await store.is_behind(db, _POSITION):
        return False
    async with db.transaction() as tx:
        if not await tx.try_lock("dispatch to channels"):
            return False
        entries = await log.entries_after(tx, (await log.position(tx, _POSITION)).seq)
        if not entries:
            return False
        channels = await store.listeners(tx, [entry for entry in entries if entry.audience])
        deliveries = [
            store.QueuedDelivery(
                new_id("msg"),
                channel.id,
                entry.seq,
                entry.type,
                messages.body(channel.type, entry, channel.org_id),
            )
            for entry in entries
            for channel in channels
            if _wants(channel, entry)
        ]
        if deliveries:
            await store.queue(tx, deliveries)
            tx.after_commit.append(on_queued)
        await log.move(tx, _POSITION, entries[-1].position)
    return True


def _wants(channel: store.Subscriber, entry: Entry) -> bool:
    if entry.audience is None or entry.audience.org_id not in (None, channel.org_id):
        return False
    if entry.seq <= channel.after_seq:
        return False
    alert = entry.read(AlertTriggered)
    named = isinstance(alert, AlertTriggered) and channel.name in alert.notify_channels
    return named or entry.type in channel.events

"""Turns entries of the event log into deliveries.

The position in the log is saved in the same transaction, so each entry is queued exactly once.
"""

from collections.abc import Callable

from vedette_fleet.delivery.channels import messages, pacing, store
from vedette_fleet.delivery.channels.notices.sentences import describe
from vedette_runtime.db.pool import Database
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.events import store as log
from vedette_runtime.ids import new_id
from vedette_schema.channels import AlertTriggered
from vedette_schema.events import Entry

_POSITION = "channels"


async def queue_next(db: Database, portal_url: str | None, on_queued: Callable[[], object]) -> bool:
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
        deliveries = []
        for entry in entries:
            if wanting := [channel for channel in channels if _wants(channel, entry)]:
                deliveries += await _deliveries(tx, entry, wanting, portal_url)
        if deliveries:
            await store.queue(tx, deliveries)
            tx.after_commit.append(on_queued)
        await log.move(tx, _POSITION, entries[-1].position)
    return True


async def _deliveries(
    tx: Transaction, entry: Entry, channels: list[store.Subscriber], portal_url: str | None
) -> list[store.QueuedDelivery]:
    # An event for every organisation says the same to each, so any of them will do.
    notice = await describe(tx, entry, channels[0].org_id)
    link, rows = messages.link(portal_url, notice.page), []
    for channel in channels:
        item = messages.Item(new_id("msg"), entry.type, notice.text, link, entry.at)
        if channel.type == "webhook":
            body, due = messages.for_webhook(item, channel.org_id, entry.body), tx.now
        else:
            body, due = None, pacing.due(entry.type, tx.now, channel.sent_at, channel.quiet_until)
        rows.append(
            store.QueuedDelivery(
                item.id, channel.id, entry.seq, entry.type, item.text, link, body, due
            )
        )
    return rows


def _wants(channel: store.Subscriber, entry: Entry) -> bool:
    if entry.audience is None or entry.audience.org_id not in (None, channel.org_id):
        return False
    if entry.seq <= channel.after_seq:
        return False
    alert = entry.read(AlertTriggered)
    named = isinstance(alert, AlertTriggered) and channel.name in alert.notify_channels
    return named or entry.type in channel.events

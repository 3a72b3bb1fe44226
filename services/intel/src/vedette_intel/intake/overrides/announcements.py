"""Tells fleet of the allowlist, so that an organisation's entries hold on its agents too."""

from vedette_domain.event_chunks import chunks
from vedette_intel.indicators.protection import store
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import AllowlistChanged, Event


async def announce_remaining(tx: Transaction) -> bool:
    """Announce the entries that were stored before fleet followed the allowlist."""
    for entries in chunks(await store.take_unannounced(tx)):
        tx.emit(AllowlistChanged(entries))
    return False


async def snapshot(db: Queries, after: str) -> tuple[Event, str] | None:
    page = next(chunks(await store.allowed_after(db, after)), None)
    return (AllowlistChanged(page), page[-1].id) if page else None

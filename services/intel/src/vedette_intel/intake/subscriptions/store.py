"""SQL for subscriptions."""

from datetime import timedelta

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders, records
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import SecretColumns
from vedette_schema.markings import TLPS
from vedette_schema.wire import Collection, Timestamp

# A sync renews its lease with each chunk. If its worker dies, another takes over after this long.
LEASE = timedelta(minutes=10)
SECRETS = SecretColumns(
    "subscriptions", ("sealed_url", "sealed_header"), b"subscriptions", "Or subscribe again."
)


class StoredSubscription(msgspec.Struct, kw_only=True):
    id: str
    org_id: str
    sealed_url: bytes
    options: msgspec.Raw
    header_name: str | None
    sealed_header: bytes | None
    interval_minutes: int
    created_at: Timestamp
    due_at: Timestamp
    running_until: Timestamp | None = None
    forced: bool = False
    etag: str | None = None
    last_modified: str | None = None
    entries: int = 0
    error: str | None = None
    checked_at: Timestamp | None = None
    renewed_at: Timestamp | None = None
    shape: msgspec.Raw | None = None  # of the last file that was accepted
    shrunk_digest: str | None = None  # of a shrunken file; below, how many times in a row it came
    shrunk_fetches: int = 0


STORED = columns(StoredSubscription)
_TLP = f"coalesce(array_position(ARRAY{list(TLPS)}, options->>'tlp') - 1, 0)"


async def lock_rivals(tx: Transaction, org_id: str) -> list[StoredSubscription]:
    """The subscriptions whose URL a new one may not repeat, as it would count twice in scores.

    Another organisation's marked subscription is left out, since its evidence is kept apart.
    """
    await tx.lock("subscriptions")
    sql = f"SELECT {STORED} FROM subscriptions WHERE org_id = %(org_id)s OR {_TLP} = 0"
    return await tx.all(StoredSubscription, sql, org_id=org_id)


async def insert(tx: Transaction, subscription: StoredSubscription) -> None:
    await tx.execute(
        f"INSERT INTO subscriptions ({STORED}) VALUES ({placeholders(StoredSubscription)})",
        **msgspec.structs.asdict(subscription) | {"options": records(subscription.options)},
    )


async def count(db: Queries, org_id: str) -> int:
    sql = "SELECT count(*) FROM subscriptions WHERE org_id = %(org_id)s"
    return int(await db.value(sql, org_id=org_id))


async def get(db: Queries, subscription_id: str) -> StoredSubscription | None:
    return await db.one(
        StoredSubscription,
        f"SELECT {STORED} FROM subscriptions WHERE id = %(id)s",
        id=subscription_id,
    )


async def page(
    db: Queries, org_id: str, ceiling: int, window: Window
) -> Collection[StoredSubscription]:
    """A page of the clear subscriptions, and the organisation's own marked up to `ceiling`."""
    seen = f"{_TLP} <= CASE WHEN org_id = %(org_id)s THEN %(ceiling)s ELSE 0 END"
    return await db.page(
        StoredSubscription,
        select=STORED,
        source="subscriptions",
        where=Where(seen, org_id=org_id, ceiling=ceiling),
        order="created_at DESC, id",
        window=window,
    )


async def delete(tx: Transaction, subscription_id: str) -> None:
    await tx.execute("DELETE FROM subscriptions WHERE id = %(id)s", id=subscription_id)


async def make_due(tx: Transaction, subscription_id: str, *, force: bool) -> None:
    await tx.execute(
        "UPDATE subscriptions SET due_at = %(now)s, forced = %(force)s WHERE id = %(id)s",
        id=subscription_id,
        force=force,
        now=tx.now,
    )


async def lease_next(db: Queries, now: Timestamp) -> StoredSubscription | None:
    """Lease the next subscription that is due.

    It stays due until its sync ends, so that an interrupted sync is repeated. One that was last
    checked in the future is due too, since the clock must have been set back.
    """
    return await db.one(
        StoredSubscription,
        f"""UPDATE subscriptions SET running_until = %(until)s WHERE id = (
                SELECT id FROM subscriptions
                WHERE (due_at <= %(now)s OR coalesce(checked_at, created_at) > %(ahead)s)
                    AND (running_until IS NULL OR running_until < %(now)s)
                ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING {STORED}""",
        now=now,
        ahead=now + timedelta(minutes=1),
        until=now + LEASE,
    )


async def hold(tx: Transaction, subscription: StoredSubscription) -> bool:
    """Renew the lease, and keep the row until the commit. False once it has been deleted."""
    sql = "UPDATE subscriptions SET running_until = %(until)s WHERE id = %(id)s"
    return bool(await tx.execute(sql, id=subscription.id, until=tx.now + LEASE))


async def finish(db: Queries, subscription: StoredSubscription, next_due: Timestamp) -> None:
    """Store a sync's outcome. A refresh that was asked for during the sync stays due."""
    shape = None if subscription.shape is None else records(subscription.shape)
    await db.execute(
        """UPDATE subscriptions SET running_until = NULL, etag = %(etag)s, error = %(error)s,
               last_modified = %(last_modified)s, entries = %(entries)s,
               checked_at = %(checked_at)s, renewed_at = %(renewed_at)s, shape = %(shape)s,
               shrunk_digest = %(shrunk_digest)s, shrunk_fetches = %(shrunk_fetches)s,
               forced = forced AND due_at <> %(due_at)s,
               due_at = CASE WHEN due_at = %(due_at)s THEN %(next_due)s ELSE due_at END
           WHERE id = %(id)s""",
        **msgspec.structs.asdict(subscription) | {"shape": shape},
        next_due=next_due,
    )

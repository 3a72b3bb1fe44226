"""SQL for subscriptions."""

from datetime import datetime, timedelta

import msgspec

from vedette_intel.indicators.marked.visibility import Clearance
from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders, records
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import SecretColumns
from vedette_schema.markings import TLPS
from vedette_schema.wire import Collection, Timestamp

# A sync renews its lease with each chunk. If its worker dies, another takes over after this long.
LEASE = timedelta(minutes=10)
SECRETS = SecretColumns(
    "subscriptions",
    ("subscriptions.sealed_url", "subscriptions.sealed_header"),
    b"subscriptions",
    "Or subscribe again.",
)
SIGHTED, ALLOWLISTED, LISTED = "sighted", "allowlisted", "listed"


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
    paused: bool = False
    edited: bool = False  # no fetch has yet applied the changed settings
    failures: int = 0
    succeeded_at: Timestamp | None = None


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


async def update(tx: Transaction, subscription: StoredSubscription) -> None:
    await tx.execute(
        """UPDATE subscriptions SET sealed_url = %(sealed_url)s, options = %(options)s,
               header_name = %(header_name)s, sealed_header = %(sealed_header)s,
               interval_minutes = %(interval_minutes)s, paused = %(paused)s, edited = %(edited)s,
               due_at = %(due_at)s
           WHERE id = %(id)s""",
        **msgspec.structs.asdict(subscription) | {"options": records(subscription.options)},
    )


async def get(
    db: Queries, subscription_id: str, *, lock: bool = False
) -> StoredSubscription | None:
    return await db.one(
        StoredSubscription,
        f"SELECT {STORED} FROM subscriptions WHERE id = %(id)s{' FOR UPDATE' * lock}",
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
                    AND NOT paused AND (running_until IS NULL OR running_until < %(now)s)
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


async def forget_fingerprint(db: Queries, subscription_id: str) -> None:
    sql = "UPDATE subscriptions SET shape = (shape::jsonb - 'fingerprint')::json WHERE id = %(id)s"
    await db.execute(sql, id=subscription_id)


async def finish(db: Queries, subscription: StoredSubscription, next_due: Timestamp) -> None:
    """Store a sync's outcome. A refresh or an edit that came during the sync stays due."""
    shape = None if subscription.shape is None else records(subscription.shape)
    await db.execute(
        """UPDATE subscriptions SET running_until = NULL, etag = %(etag)s, error = %(error)s,
               last_modified = %(last_modified)s, entries = %(entries)s,
               checked_at = %(checked_at)s, renewed_at = %(renewed_at)s, shape = %(shape)s,
               shrunk_digest = %(shrunk_digest)s, shrunk_fetches = %(shrunk_fetches)s,
               failures = %(failures)s, succeeded_at = %(succeeded_at)s,
               edited = CASE WHEN due_at = %(due_at)s THEN %(edited)s ELSE edited END,
               forced = forced AND due_at <> %(due_at)s,
               due_at = CASE WHEN due_at = %(due_at)s THEN %(next_due)s ELSE due_at END
           WHERE id = %(id)s""",
        **msgspec.structs.asdict(subscription) | {"shape": shape},
        next_due=next_due,
    )


async def count_by_tags(
    db: Queries, clearance: Clearance, now: Timestamp, sighted_since: datetime
) -> dict[str, int]:
    """How many values have each set of tags, which are joined by spaces.

    A value's tags are the ids of the subscriptions that hold it, and the three above. One pass
    so gives every overlap. The conditions repeat those of the partial indexes that it reads.

    A range sorts just before the addresses in it, so it was sighted if it holds the next sighted
    address. That is far cheaper than a search for each address.
    """
    own = "org_id = %(insider)s AND ceiling = %(ceiling)s"
    protected = "(protection IS NOT NULL OR pieces IS NOT NULL)"
    return await db.ranked(
        f"""WITH seen AS (
                SELECT indicator_id AS id FROM sightings
                WHERE at >= %(since)s AND NOT starts_with(reporter, 'sub_')
                UNION SELECT indicator_id FROM marked_sightings
                WHERE at >= %(since)s AND org_id = %(insider)s AND tlp <= %(ceiling)s),
            places AS (
                SELECT NULL AS id, value::inet AS place, value::inet AS address FROM seen, LATERAL (
                    SELECT type, value FROM indicators WHERE id = seen.id
                    UNION ALL SELECT type, value FROM marked WHERE id = seen.id AND {own}
                    LIMIT 1) known
                WHERE type = 'ip'
                UNION ALL SELECT id, net, NULL FROM indicators WHERE net IS NOT NULL
                UNION ALL SELECT id, net, NULL FROM marked WHERE net IS NOT NULL AND {own}),
            sighted AS (
                SELECT id FROM seen
                UNION SELECT id FROM (
                    SELECT id, place, min(address) OVER (ORDER BY place DESC) AS next_address
                    FROM places) ordered
                WHERE id IS NOT NULL AND next_address <<= place),
            tagged AS (
                (SELECT DISTINCT indicator_id AS id, origin AS tag FROM claims
                 WHERE starts_with(origin, 'sub_') AND NOT (noted OR retracted OR superseded)
                     AND (until IS NULL OR until > %(now)s)
                     AND (tlp = 0 OR (org_id = %(insider)s AND tlp <= %(ceiling)s))
                 ORDER BY 1, 2)
                UNION ALL SELECT id, '{SIGHTED}' FROM sighted
                UNION ALL SELECT id, '{LISTED}' FROM indicators WHERE listed
                UNION ALL SELECT id, '{LISTED}' FROM marked WHERE listed AND {own}
                UNION ALL SELECT id, '{ALLOWLISTED}' FROM indicators WHERE {protected}
                UNION ALL SELECT id, '{ALLOWLISTED}' FROM marked WHERE {protected} AND {own}),
            each_value AS MATERIALIZED (
                SELECT string_agg(tag, ' ') AS tags FROM (SELECT * FROM tagged ORDER BY id) merged
                GROUP BY id)
            SELECT tags, count(*) FROM each_value GROUP BY tags""",
        now=now,
        since=sighted_since,
        **clearance._asdict(),
    )

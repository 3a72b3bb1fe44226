"""SQL for the versions of agents' updates, and for which agents have each.

A version is a time. Intel's changes make a version for everyone, and an organisation's changes make
one for it alone. Agents from before the last `recut` version get a full update, not a delta.
"""

from typing import Literal

import msgspec

from vedette_runtime.db.queries import Queries, Where, columns
from vedette_runtime.db.transaction import Transaction
from vedette_schema.fleet import AgentStatus
from vedette_schema.wire import Timestamp

Progress = Literal["spares", "silent", "behind", "holds", "failing", "unproven", "done"]


class Change(msgspec.Struct):
    """What a receipt is about."""

    org_id: str
    at: Timestamp  # the version that carried it
    address: str | None = None
    blocking: bool = False  # it adds a block, which a silent agent may since have lost
    agent_id: str | None = None  # set if the change concerns only one host
    # When a block ends: the agents that still block the address by a rule of their own.
    holders: frozenset[str] = frozenset()


class AgentProgress(msgspec.Struct):
    agent_id: str
    hostname: str
    status: AgentStatus
    progress: Progress
    error: str | None
    count: int
    place: int


class Bundle(msgspec.Struct):
    at: Timestamp
    announced: Timestamp
    announced_at: Timestamp


class OrgBundle(msgspec.Struct):
    at: Timestamp
    recut_at: Timestamp
    synced_at: Timestamp | None
    org_id: str | None  # None if the organisation has had no version of its own
    marked: bool  # the organisation has had marked entries, and the reader may see them


async def bundle(db: Queries) -> Bundle:
    return await db.exactly(Bundle, f"SELECT {columns(Bundle)} FROM bundle")


async def _next_version(tx: Transaction) -> Timestamp:
    """The lock on the counter is held until the commit, so versions appear in order."""
    at: Timestamp = await tx.value(
        """WITH next AS (UPDATE bundle SET last = greatest(last + '1 ms', %(now)s) RETURNING last)
           INSERT INTO versions TABLE next RETURNING at""",
        now=tx.now,
    )
    return at


async def new_version(tx: Transaction, *, recut: bool) -> Timestamp:
    at = await _next_version(tx)
    sql = "UPDATE bundle SET at = %(at)s, recut_at = coalesce(%(recut)s, recut_at)"
    await tx.execute(sql, at=at, recut=at if recut else None)
    return at


async def new_org_version(tx: Transaction, org_id: str, *, recut: bool) -> Timestamp:
    at = await _next_version(tx)
    await tx.execute(
        """INSERT INTO org_bundles VALUES (%(org_id)s, %(at)s, %(recut)s) ON CONFLICT (org_id)
           DO UPDATE SET at = %(at)s, recut_at = coalesce(%(recut)s, org_bundles.recut_at)""",
        org_id=org_id,
        at=at,
        recut=at if recut else None,
    )
    return at


async def new_marked_version(tx: Transaction, org_id: str, *, recut: bool) -> Timestamp:
    at = await _next_version(tx)
    await tx.execute(
        """INSERT INTO org_bundles (org_id, marked_at, marked_recut_at)
           VALUES (%(org_id)s, %(at)s, %(recut)s) ON CONFLICT (org_id) DO UPDATE
           SET marked_at = %(at)s,
               marked_recut_at = coalesce(%(recut)s, org_bundles.marked_recut_at)""",
        org_id=org_id,
        at=at,
        recut=at if recut else None,
    )
    return at


async def bundle_for(db: Queries, org_id: str, *, inside: bool) -> OrgBundle:
    """An organisation's current version. Marked changes count only if the reader is `inside`."""
    at, recut_at = ("marked_at", "marked_recut_at") if inside else ("NULL::timestamptz",) * 2
    return await db.exactly(
        OrgBundle,
        f"""SELECT greatest(bundle.at, own.at, {at}) AS at, synced_at,
                greatest(bundle.recut_at, own.recut_at, {recut_at}) AS recut_at,
                CASE WHEN coalesce(own.at, {at}) IS NOT NULL THEN org_id END AS org_id,
                {at} IS NOT NULL AS marked
            FROM bundle LEFT JOIN org_bundles own ON org_id = %(org_id)s""",
        org_id=org_id,
    )


async def progress(db: Queries, change: Change, most: int) -> list[AgentProgress]:
    """Sort agents by how far they are with a change: up to `most` of each kind, with its total.

    An agent that does not report whether it enforces is assumed to, once it confirms the version.
    The exception is vedette-agent 0.1.0, which confirms versions even when it has no firewall.
    """
    where = Where().equal(org_id=change.org_id, id=change.agent_id)
    return await db.all(
        AgentProgress,
        f"""SELECT * FROM (
                SELECT id AS agent_id, hostname, status, progress,
                    CASE WHEN progress = 'failing' THEN enforcement_error END AS error,
                    count(*) OVER (PARTITION BY progress),
                    row_number() OVER (PARTITION BY progress ORDER BY hostname, id) AS place
                FROM agents, LATERAL (SELECT (bundle_at >= %(at)s) IS NOT TRUE AS behind) lag,
                    LATERAL (SELECT CASE
                        WHEN %(address)s::inet <<= ANY((never_block || addresses)::inet[])
                            THEN 'spares'
                        WHEN status <> 'online' AND (behind OR %(blocking)s) THEN 'silent'
                        WHEN behind THEN 'behind'
                        WHEN id = ANY(%(holders)s) THEN 'holds'
                        WHEN NOT enforcing THEN 'failing'
                        WHEN enforcing IS NULL AND version = '0.1.0' THEN 'unproven'
                        ELSE 'done' END AS progress) judged
                WHERE {where}) sorted
            WHERE place <= {most} ORDER BY hostname, agent_id""",
        **where.params,
        at=change.at,
        address=change.address,
        blocking=change.blocking,
        holders=list(change.holders),
    )


async def is_version(db: Queries, at: Timestamp) -> bool:
    return bool(await db.value("SELECT EXISTS (SELECT FROM versions WHERE at = %(at)s)", at=at))


async def note_synced(tx: Transaction) -> None:
    await tx.execute("UPDATE bundle SET synced_at = %(now)s", now=tx.now)


async def note_announced(tx: Transaction, at: Timestamp) -> None:
    await tx.execute(
        "UPDATE bundle SET announced = %(at)s, announced_at = %(now)s", at=at, now=tx.now
    )


async def prune_versions(tx: Transaction, before: Timestamp) -> None:
    """Delete old versions, and the delisted entries and rules kept for deltas from them.

    An agent that still holds such a version gets a full update.
    """
    await tx.execute(
        "DELETE FROM versions WHERE at < %(before)s AND at < (SELECT at FROM bundle)", before=before
    )
    oldest = "(SELECT min(at) FROM versions)"
    for table in ("entries", "marked_entries"):
        await tx.execute(f"DELETE FROM {table} WHERE NOT listed AND listing_at <= {oldest}")
    await tx.execute(f"DELETE FROM rules WHERE content IS NULL AND changed_at <= {oldest}")

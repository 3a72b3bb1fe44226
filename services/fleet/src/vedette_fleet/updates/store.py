"""SQL for fleet's copy of intel's lists, rules and campaigns."""

from datetime import timedelta

import msgspec

from vedette_runtime.db.queries import Queries, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.campaigns import ACTIVE_DAYS
from vedette_schema.events import (
    CampaignEnded,
    CampaignState,
    IndicatorChange,
    Membership,
    RuleChanged,
)
from vedette_schema.wire import Timestamp


class Bundle(msgspec.Struct):
    at: Timestamp
    recut_at: Timestamp
    synced_at: Timestamp | None
    announced: Timestamp
    announced_at: Timestamp


class Match(msgspec.Struct):
    indicator_id: str
    campaign_id: str
    name: str


def _rows(structs: list[Membership] | list[CampaignState]) -> object:
    return records([msgspec.structs.asdict(each) for each in structs])


async def bundle(db: Queries) -> Bundle:
    return await db.exactly(Bundle, f"SELECT {columns(Bundle)} FROM bundle")


async def new_version(tx: Transaction, *, recut: bool) -> Timestamp:
    at: Timestamp = await tx.value(
        """WITH next AS (
               UPDATE bundle SET at = greatest(at + '1 ms', %(now)s), recut_at = CASE
                   WHEN %(recut)s THEN greatest(at + '1 ms', %(now)s) ELSE recut_at END
               RETURNING at)
           INSERT INTO versions TABLE next RETURNING at""",
        now=tx.now,
        recut=recut,
    )
    return at


async def is_version(db: Queries, at: Timestamp) -> bool:
    return bool(await db.value("SELECT EXISTS (SELECT FROM versions WHERE at = %(at)s)", at=at))


async def note_synced(tx: Transaction) -> None:
    await tx.execute("UPDATE bundle SET synced_at = %(now)s", now=tx.now)


async def note_announced(tx: Transaction, at: Timestamp) -> None:
    await tx.execute(
        "UPDATE bundle SET announced = %(at)s, announced_at = %(now)s", at=at, now=tx.now
    )


async def save_entries(tx: Transaction, changes: list[IndicatorChange], at: Timestamp) -> None:
    await tx.execute(
        """INSERT INTO entries SELECT id, type, value, coalesce(listed, false), pieces, %(at)s
           FROM json_populate_recordset(NULL::entries, %(rows)s)
           ON CONFLICT (id) DO UPDATE SET listed = excluded.listed, pieces = excluded.pieces,
               listing_at = excluded.listing_at""",
        rows=records(changes),
        at=at,
    )


async def save_rule(tx: Transaction, rule: RuleChanged, at: Timestamp) -> None:
    await tx.execute(
        """INSERT INTO rules VALUES (%(family)s, %(id)s, %(name)s, %(content)s, %(at)s, %(at)s)
           ON CONFLICT (family, id) DO UPDATE SET name = excluded.name, content = excluded.content,
               changed_at = %(at)s,
               added_at = CASE WHEN rules.content IS NULL THEN %(at)s ELSE rules.added_at END""",
        **msgspec.structs.asdict(rule),
        at=at,
    )


async def save_campaigns(tx: Transaction, campaigns: list[CampaignState]) -> None:
    await tx.execute(
        """INSERT INTO campaigns SELECT * FROM json_populate_recordset(NULL::campaigns, %(rows)s)
           ON CONFLICT (id) DO UPDATE
               SET name = excluded.name, last_activity = excluded.last_activity""",
        rows=_rows(campaigns),
    )


async def end_campaign(tx: Transaction, ended: CampaignEnded) -> None:
    await tx.execute(
        """WITH gone AS (DELETE FROM campaigns WHERE id = %(id)s),
               moved AS (DELETE FROM members WHERE campaign_id = %(id)s RETURNING indicator_id)
           INSERT INTO members SELECT %(merged_into)s::text, indicator_id FROM moved
           WHERE %(merged_into)s::text IS NOT NULL ON CONFLICT DO NOTHING""",
        **msgspec.structs.asdict(ended),
    )


async def change_members(tx: Transaction, joined: list[Membership], left: list[Membership]) -> None:
    await tx.execute(
        """WITH gone AS (
               DELETE FROM members USING json_populate_recordset(NULL::members, %(left)s) old
               WHERE members.campaign_id = old.campaign_id
                   AND members.indicator_id = old.indicator_id)
           INSERT INTO members SELECT * FROM json_populate_recordset(NULL::members, %(joined)s)
           ON CONFLICT DO NOTHING""",
        joined=_rows(joined),
        left=_rows(left),
    )


async def active_campaigns(tx: Transaction, indicator_ids: list[str], limit: int) -> list[Match]:
    return await tx.all(
        Match,
        """SELECT indicator_id, campaign_id, name FROM members JOIN campaigns ON id = campaign_id
           WHERE indicator_id = ANY(%(ids)s) AND last_activity >= %(since)s
           ORDER BY indicator_id, campaign_id LIMIT %(limit)s""",
        ids=indicator_ids,
        since=tx.now - timedelta(days=ACTIVE_DAYS),
        limit=limit,
    )


async def clear(tx: Transaction) -> None:
    for table in ("entries", "rules", "campaigns", "members"):
        await tx.execute(f"DELETE FROM {table}")


async def forget_removals(tx: Transaction, before: Timestamp) -> None:
    """The versions go with them, so that an agent that old gets everything."""
    await tx.execute(
        "DELETE FROM versions WHERE at < %(before)s AND at < (SELECT at FROM bundle)", before=before
    )
    oldest = "(SELECT min(at) FROM versions)"
    await tx.execute(f"DELETE FROM entries WHERE NOT listed AND listing_at <= {oldest}")
    await tx.execute(f"DELETE FROM rules WHERE content IS NULL AND changed_at <= {oldest}")

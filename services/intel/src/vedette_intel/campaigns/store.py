"""SQL for reading campaigns."""

from datetime import timedelta

import msgspec

from vedette_intel.campaigns.correlation.store import Campaign
from vedette_intel.model.record import Record
from vedette_runtime.db.queries import Queries, Where, Window, columns
from vedette_schema.campaigns import ACTIVE_DAYS, DORMANT_DAYS, CampaignStatus
from vedette_schema.events import CampaignState, Membership
from vedette_schema.wire import Collection, Timestamp, decode

_STATUS = """CASE WHEN last_activity >= %(active)s THEN 'active'
                  WHEN last_activity >= %(dormant)s THEN 'dormant' ELSE 'resolved' END"""
_MEMBERS = """members,
    LATERAL (SELECT * FROM indicators WHERE id = indicator_id OFFSET 0) indicators
    WHERE campaign_id = %(id)s"""


class _Row(msgspec.Struct):
    campaign: msgspec.Raw


class Totals(msgspec.Struct):
    members: int
    orgs: int


def _bounds(now: Timestamp) -> dict[str, Timestamp]:
    return {"active": now - timedelta(ACTIVE_DAYS), "dormant": now - timedelta(DORMANT_DAYS)}


async def page(
    db: Queries,
    status: CampaignStatus | None,
    since: Timestamp | None,
    part: str | None,
    now: Timestamp,
    window: Window,
) -> Collection[Campaign]:
    where = (
        Where(**_bounds(now))
        .given(f"{_STATUS} = %(status)s", status=status)
        .given("last_activity > %(since)s", since=since)
        .given("strpos(lower(name), lower(%(part)s)) > 0", part=part)
    )
    rows = await db.page(
        _Row,
        select="to_json(campaigns) AS campaign",
        source="campaigns",
        where=where,
        order="last_activity DESC, id DESC",
        window=window,
    )
    return window.of([decode(row.campaign, Campaign) for row in rows.data], rows.pagination.total)


async def _tally(db: Queries, key: str, source: str, **params: object) -> dict[str, int]:
    """Counts by key, the largest first."""
    sql = f"SELECT {key} AS key, count(*) FROM {source} GROUP BY 1 ORDER BY 2 DESC, 1"
    return await db.ranked(sql, **params)


async def by_status(db: Queries, now: Timestamp) -> dict[str, int]:
    return await _tally(db, _STATUS, "campaigns", **_bounds(now))


async def by_severity(db: Queries) -> dict[str, int]:
    return await _tally(db, "severity", "campaigns")


async def by_technique(db: Queries) -> dict[str, int]:
    return await _tally(
        db, "each", "campaigns, jsonb_array_elements_text(facts->'techniques') each"
    )


async def totals(db: Queries) -> Totals:
    return await db.exactly(
        Totals,
        """SELECT (SELECT coalesce(sum(members), 0)::bigint FROM campaigns) AS members,
               (SELECT count(DISTINCT org)
                FROM campaigns, jsonb_array_elements_text(facts->'orgs') org) AS orgs""",
    )


async def member_types(db: Queries, campaign_id: str) -> dict[str, int]:
    return await _tally(db, "type", "members WHERE campaign_id = %(id)s", id=campaign_id)


async def member_countries(db: Queries, campaign_id: str) -> dict[str, int]:
    return await _tally(
        db, "substring(metadata->>'country' FROM '^[A-Z]{2}$')", _MEMBERS, id=campaign_id
    )


async def joined_by_day(db: Queries, campaign_id: str) -> dict[str, int]:
    source = "members WHERE campaign_id = %(id)s"
    return await _tally(db, "joined_at::date::text", source, id=campaign_id)


async def top_members(db: Queries, campaign_id: str, kind: str) -> list[Record]:
    return await db.all(
        Record,
        f"""SELECT {columns(Record, "indicators")} FROM {_MEMBERS}
                AND members.type = %(type)s AND protection IS NULL
            ORDER BY sightings DESC, id LIMIT 10""",
        id=campaign_id,
        type=kind,
    )


async def states_after(db: Queries, after: str) -> list[CampaignState]:
    sql = "SELECT id, name, last_activity FROM campaigns WHERE id > %(after)s ORDER BY id LIMIT 200"
    return await db.all(CampaignState, sql, after=after)


async def memberships_after(db: Queries, campaign_id: str, indicator_id: str) -> list[Membership]:
    return await db.all(
        Membership,
        """SELECT campaign_id, indicator_id FROM members
           WHERE (campaign_id, indicator_id) > (%(campaign)s, %(indicator)s)
           ORDER BY campaign_id, indicator_id LIMIT 2000""",
        campaign=campaign_id,
        indicator=indicator_id,
    )

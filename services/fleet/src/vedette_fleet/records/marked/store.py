"""SQL for marked entries. A delisted entry keeps its row, so that deltas can remove it."""

from typing import Literal

import msgspec

from vedette_domain.bulk import batch, rows_of
from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import IndicatorChange
from vedette_schema.indicators import Indicator, host_of, indicator_id, parents
from vedette_schema.wire import Timestamp

_OWN = "marked_entries WHERE org_id = %(org_id)s"
_GIVEN = "json_each_text(%(ids)s) AS given (address, own_id)"


class Group(msgspec.Struct):
    """The values of one type that came, stayed or left since a version, joined by newlines."""

    type: str
    state: Literal["came", "stayed", "left"]
    lines: str


def _covers(entries: str) -> str:
    """SQL for whether one of `entries` is the row's `address`, or a range that contains it."""
    return f"""(EXISTS (SELECT FROM {entries} AND id = own_id OFFSET 0)
        OR EXISTS (SELECT FROM {entries} AND net >> address::inet OFFSET 0))"""


def _ids(addresses: list[str]) -> object:
    return records({address: indicator_id(address) for address in addresses})


async def save(tx: Transaction, org_id: str, changes: list[IndicatorChange], at: Timestamp) -> None:
    await tx.execute(
        f"""INSERT INTO marked_entries SELECT id, type, value, listed, pieces, %(at)s,
                CASE WHEN type = 'ip' AND strpos(value, '/') > 0 THEN value::inet END, %(org_id)s
            FROM {rows_of("entries")}
            ON CONFLICT (org_id, id) DO UPDATE SET listed = excluded.listed,
                pieces = excluded.pieces, listing_at = excluded.listing_at""",
        **batch(changes),
        org_id=org_id,
        at=at,
    )


async def groups(db: Queries, org_id: str, since: Timestamp | None) -> list[Group]:
    """The organisation's entries, by type and by what happened to them after `since`.

    With no `since`, every listed entry has the state `came`. A delisted entry that the shared lists
    still hold is left out, since agents must go on blocking it.
    """
    return await db.all(
        Group,
        rf"""SELECT type, CASE WHEN NOT listed THEN 'left'
                    WHEN listing_at <= %(since)s THEN 'stayed' ELSE 'came' END AS state,
                string_agg(
                    coalesce(CASE WHEN listed THEN array_to_string(pieces, E'\n') END, value), E'\n'
                    ORDER BY value COLLATE "C") AS lines
            FROM {_OWN} AND type IN ('ip', 'domain', 'hash') AND (listed
                OR listing_at > %(since)s
                AND NOT EXISTS (SELECT FROM entries
                    WHERE id = marked_entries.id AND listed AND pieces IS NULL OFFSET 0)
                AND value NOT IN (
                    SELECT unnest(pieces) FROM entries WHERE pieces IS NOT NULL AND listed))
            GROUP BY 1, 2""",
        org_id=org_id,
        since=since,
    )


async def holes(db: Queries, org_id: str) -> list[str]:
    """The own and known addresses that lie within marked entries, current or recently delisted.

    They are computed here and not stored in `holes`, because that table shapes the updates of
    callers who must not learn of marked entries.
    """
    return await db.values(
        f"""SELECT DISTINCT value FROM spared
            WHERE org_id = %(org_id)s AND ended_at IS NULL AND kind <> 'never_block' AND (
                value IN (SELECT value COLLATE "C" FROM {_OWN} AND type = 'ip')
                OR EXISTS (SELECT FROM {_OWN} AND net >> spared.net OFFSET 0))""",
        org_id=org_id,
    )


async def any_range_cut(db: Queries, org_id: str, allowed: list[str]) -> bool:
    """Whether a marked range, current or recent, contains an allowed, own or known address."""
    return bool(
        await db.value(
            f"""SELECT EXISTS (SELECT FROM {_OWN} AND net IS NOT NULL AND (
                    net >> ANY(%(allowed)s::inet[]) OR EXISTS (
                        SELECT FROM spared WHERE net << marked_entries.net AND ended_at IS NULL
                            AND org_id || '' = %(org_id)s AND kind <> 'never_block' OFFSET 0)))""",
            org_id=org_id,
            allowed=allowed,
        )
    )


async def covers_any(db: Queries, org_id: str, addresses: list[str]) -> bool:
    """Whether a marked entry, current or recently delisted, covers one of the addresses."""
    sql = f"SELECT EXISTS (SELECT FROM {_GIVEN} WHERE {_covers(_OWN)})"
    return bool(await db.value(sql, org_id=org_id, ids=_ids(addresses)))


async def unpublished_among(
    db: Queries, org_id: str, indicators: list[Indicator]
) -> dict[str, list[str]]:
    """The values that only marked entries list, or recently did, and so must stay secret.

    Each comes with the ids of those entries.
    """
    if not indicators:
        return {}
    shared = "entries WHERE listed AND coalesce(address::inet <<= ANY(pieces::inet[]), true)"
    found: dict[str, list[str]] | None = await db.value(
        f"""WITH given AS (
                SELECT * FROM json_to_recordset(%(names)s)
                    AS (asked text, own_id text, address text)
                WHERE EXISTS (SELECT FROM {_OWN}))
            SELECT jsonb_object_agg(asked, ids) FROM (
                SELECT asked, array_agg(DISTINCT id) AS ids FROM given, LATERAL (
                    SELECT id FROM {_OWN} AND id = own_id
                    UNION SELECT id FROM {_OWN} AND net >> address::inet) covering
                WHERE asked NOT IN (SELECT asked FROM given WHERE {_covers(shared)})
                GROUP BY 1) secret""",
        org_id=org_id,
        names=records([name for each in indicators for name in _names(each)]),
    )
    return found or {}


def _names(indicator: Indicator) -> list[dict[str, str | None]]:
    """The entries that could cover an indicator: itself, its host, or a parent domain."""
    host = (host_of(indicator.value) if indicator.type == "url" else None) or indicator
    values = {indicator.value, host.value, *(parents(host.value) if host.type == "domain" else ())}
    address = host.value if host.type == "ip" else None
    return [
        {"asked": indicator.value, "own_id": indicator_id(each), "address": address}
        for each in values
    ]

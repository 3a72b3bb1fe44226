"""SQL for the indicators that rest on one import's claim alone."""

import msgspec

from vedette_intel.model.claim import Claim
from vedette_intel.model.record import Record
from vedette_runtime.db.queries import records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Object, Timestamp

_OWN_TO_A_RECORD = ("id", "value", "net", "metadata", "updated_at")
_OWN_TO_A_CLAIM = ("indicator_id", "country", "metadata")
_ALIKE = ", ".join(
    [
        *(f"record.{name}" for name in Record.__struct_fields__ if name not in _OWN_TO_A_RECORD),
        *(f"claim.{name}" for name in Claim.__struct_fields__ if name not in _OWN_TO_A_CLAIM),
        "claim.metadata::text",
    ]
)


class Group(msgspec.Struct):
    """Indicators whose records and claims are equal, but for their values and these."""

    ids: list[str]
    metadata: list[Object]  # of each record
    countries: list[str | None]  # of each claim


async def lock_groups(tx: Transaction, origin: str, ids: list[str]) -> list[Group]:
    """Lock the indicators, and group those whose only clear evidence is one claim of `origin`."""
    await tx.execute(
        "SELECT 1 FROM indicators WHERE id = ANY(%(ids)s) ORDER BY id FOR NO KEY UPDATE", ids=ids
    )
    # The limits keep each search on its index, however stale the statistics are.
    return await tx.all(
        Group,
        f"""SELECT jsonb_agg(record.id) AS ids, jsonb_agg(record.metadata) AS metadata,
                jsonb_agg(claim.country) AS countries
            FROM json_array_elements_text(%(ids)s) wanted,
                LATERAL (SELECT * FROM indicators WHERE id = wanted LIMIT 1) record,
                LATERAL (SELECT *, count(*) OVER () AS claims FROM claims
                         WHERE indicator_id = wanted AND tlp = 0 LIMIT 1) claim
            WHERE claim.claims = 1 AND claim.origin = %(origin)s AND claim.object = ''
                AND NOT EXISTS (SELECT FROM bases WHERE indicator_id = wanted OFFSET 0)
            GROUP BY {_ALIKE}""",
        ids=records(ids),
        origin=origin,
    )


def renew(tx: Transaction, ids: list[str], at: Timestamp, level: float | None) -> None:
    """Date the one clear claim on each of these indicators."""
    sql = """UPDATE claims SET at = %(at)s, level = %(level)s
             WHERE indicator_id = ANY(%(ids)s) AND tlp = 0"""
    tx.defer(sql, ids=ids, at=at, level=level)

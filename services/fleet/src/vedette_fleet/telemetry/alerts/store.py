"""SQL for counting events against thresholds, and for the crossings that have been announced."""

from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Severity, Timestamp

_COUNTED = """FROM threats WHERE org_id = %(org)s AND timestamp > %(since)s
                  AND severity = ANY(%(severities)s)"""


async def nth_newest(
    tx: Transaction, org_id: str, severities: list[Severity], since: Timestamp, n: int
) -> Timestamp | None:
    at: Timestamp | None = await tx.value(
        f"SELECT timestamp {_COUNTED} ORDER BY timestamp DESC OFFSET %(skip)s LIMIT 1",
        org=org_id,
        since=since,
        severities=severities,
        skip=n - 1,
    )
    return at


async def count(tx: Transaction, org_id: str, severities: list[Severity], since: Timestamp) -> int:
    sql = f"SELECT count(*) {_COUNTED}"
    return int(await tx.value(sql, org=org_id, since=since, severities=severities))


async def stay_above(tx: Transaction, org_id: str, rule: str, until: Timestamp) -> bool:
    """Record until when a rule's count stays at its threshold. True if it was there already."""
    return bool(
        await tx.value(
            """WITH noted AS (
                   INSERT INTO alert_crossings VALUES (%(org)s, %(rule)s, %(until)s)
                   ON CONFLICT (org_id, rule) DO UPDATE SET above_until = excluded.above_until)
               SELECT above_until > %(now)s FROM alert_crossings
               WHERE org_id = %(org)s AND rule = %(rule)s""",
            org=org_id,
            rule=rule,
            until=until,
            now=tx.now,
        )
    )

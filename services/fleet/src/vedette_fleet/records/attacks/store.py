"""SQL for attacks: enough failed sign-ins or odd requests from one address to rule out a slip."""

import msgspec

from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.attacks import ATTACK_ATTEMPTS, ATTACK_WINDOW, BRUTE_FORCE, WEB_ATTACK
from vedette_schema.wire import Severity, Timestamp

_MOST_EARLIER = 5000
_FAILURES = f"""counted_threats
    WHERE attacker = address AND org_id = %(org_id)s
        AND type IN ('{BRUTE_FORCE}', '{WEB_ATTACK}')"""
# A phone with a stale password fails all day, so each user's retried failures count once an hour.
_WEIGHT = """CASE WHEN NOT retried THEN attempts
    WHEN lag(timestamp) OVER (PARTITION BY retried, username ORDER BY timestamp)
        >= timestamp - %(window)s THEN 0 ELSE 1 END"""


class Failure(msgspec.Struct):
    reporter: str
    attacker: str
    type: str
    severity: Severity
    confidence: float | None
    timestamp: Timestamp


async def under_way(tx: Transaction, org_id: str, addresses: list[str]) -> list[str]:
    """Those of the addresses that are known attackers. Their time of last activity is renewed."""
    return await tx.values(
        """WITH noted AS (
               UPDATE attacks SET last_at = %(now)s WHERE org_id = %(org_id)s
                   AND address = ANY(%(addresses)s) AND last_at < %(now)s - interval '1 hour')
           SELECT address FROM attacks
           WHERE org_id = %(org_id)s AND address = ANY(%(addresses)s)""",
        org_id=org_id,
        addresses=addresses,
        now=tx.now,
    )


async def begin(
    tx: Transaction, org_id: str, agent_id: str, earliest: dict[str, Timestamp]
) -> list[Failure]:
    """Record an attack for each address whose failures on this host have reached the threshold.

    `earliest` has the time of each address's first new event. Returns the new attackers' events on
    every host that have been held back, from an hour before the threshold was reached.
    """
    return await tx.all(
        Failure,
        f"""WITH crossed AS (
                SELECT address, min(timestamp) AS began
                FROM json_each_text(%(earliest)s) AS given (address, first), LATERAL (
                    SELECT timestamp, sum(weight) OVER (
                        PARTITION BY type ORDER BY timestamp RANGE %(window)s PRECEDING) AS attempts
                    FROM (SELECT type, timestamp, {_WEIGHT} AS weight
                          FROM {_FAILURES} AND agent_id || '' = %(agent_id)s
                              AND timestamp >= first::timestamptz - %(window)s) weighed) running
                WHERE attempts >= {ATTACK_ATTEMPTS} GROUP BY address),
            noted AS (INSERT INTO attacks SELECT %(org_id)s, address, began, %(now)s FROM crossed)
            SELECT coalesce((SELECT origin FROM agents WHERE id = agent_id), agent_id) AS reporter,
                attacker, type, severity, confidence, timestamp
            FROM crossed, LATERAL (
                SELECT * FROM {_FAILURES} AND timestamp >= began - %(window)s
                    AND (severity IN ('low', 'medium') OR type = '{WEB_ATTACK}')
                ORDER BY timestamp DESC LIMIT {_MOST_EARLIER}) lesser
            ORDER BY timestamp""",
        org_id=org_id,
        agent_id=agent_id,
        earliest=records(earliest),
        window=ATTACK_WINDOW,
        now=tx.now,
    )


async def forget_begun_after(
    tx: Transaction, org_id: str, times: dict[str, Timestamp]
) -> list[str]:
    return await tx.values(
        """DELETE FROM attacks USING json_each_text(%(times)s) AS given (asked, at)
           WHERE org_id = %(org_id)s AND address = asked AND began > at::timestamptz
           RETURNING address""",
        org_id=org_id,
        times=records(times),
    )


async def attackers_within(db: Queries, org_id: str, ranges: list[str]) -> list[str]:
    """The addresses in these ranges that the organisation's agents may have reported to intel."""
    return await db.values(
        """SELECT address FROM (
               SELECT unnest(%(ranges)s::text[]) COLLATE "C"
               UNION SELECT value FROM unnest(%(ranges)s::inet[]) net
               JOIN mentioned ON address << net WHERE value IS NOT NULL) AS within (address)
           WHERE EXISTS (SELECT FROM threats WHERE attacker = address AND org_id = %(org_id)s
                         OFFSET 0)""",
        org_id=org_id,
        ranges=ranges,
    )


async def forget(tx: Transaction, org_id: str, addresses: list[str]) -> None:
    sql = "DELETE FROM attacks WHERE org_id = %(org_id)s AND address = ANY(%(addresses)s)"
    await tx.execute(sql, org_id=org_id, addresses=addresses)

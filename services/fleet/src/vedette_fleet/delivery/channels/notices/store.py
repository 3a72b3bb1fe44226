"""SQL for what an event leaves out, such as a block's reason. No marked details are read."""

from datetime import timedelta

import msgspec

from vedette_fleet.records.threats.store import id_prefix
from vedette_runtime.db.queries import Queries, columns
from vedette_schema.blocks import Block
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import SEVERITIES, Severity, Timestamp


class Attack(msgspec.Struct):
    type: str
    attacker: str | None
    hostname: str


class Response(msgspec.Struct):
    """An approval or an action. `details` and `reason` are null if it is marked."""

    trigger: str | None = None
    details: msgspec.Raw | None = None
    reason: str | None = None


async def blocks(db: Queries, ids: list[str]) -> list[Block]:
    sql = f"SELECT {columns(Block)} FROM blocks WHERE id = ANY(%(ids)s) ORDER BY created_at, id"
    return await db.all(Block, sql, ids=ids)


async def hostname(db: Queries, agent_id: str) -> str | None:
    name: str | None = await db.value("SELECT hostname FROM agents WHERE id = %(id)s", id=agent_id)
    return name


async def address(db: Queries, agent_id: str) -> str | None:
    found: str | None = await db.value("SELECT ip FROM agents WHERE id = %(id)s", id=agent_id)
    return found


async def approval(db: Queries, approval_id: str) -> Response:
    return await _response(db, "approvals", approval_id)


async def action(db: Queries, action_id: str) -> Response:
    return await _response(db, "actions", action_id)


async def _response(db: Queries, table: str, row_id: str) -> Response:
    sql = f"""SELECT trigger, CASE WHEN NOT marked THEN details::json END AS details,
                  CASE WHEN NOT marked THEN reason END AS reason
              FROM {table} WHERE id = %(id)s"""
    return await db.one(Response, sql, id=row_id) or Response()


async def latest_attack(
    db: Queries, agent_id: str, severity: Severity, at: Timestamp
) -> Attack | None:
    """The agent's last event of this severity that was received in the minute up to `at`."""
    return await db.one(
        Attack,
        f"""SELECT {columns(Attack)} FROM threats
            WHERE id >= %(first)s AND id < %(end)s
                AND agent_id = %(agent)s AND severity = %(severity)s
            ORDER BY id DESC LIMIT 1""",
        first=id_prefix(at - timedelta(minutes=1)),
        end=id_prefix(at + timedelta(milliseconds=1)) + "~",
        agent=agent_id,
        severity=severity,
    )


async def commonest_attack(
    db: Queries, org_id: str, least: Severity, at: Timestamp
) -> Attack | None:
    """Among the newest events of the hour up to `at` that are of severity `least` or worse."""
    return await db.one(
        Attack,
        f"""SELECT {columns(Attack)} FROM (
                SELECT {columns(Attack)} FROM threats
                WHERE org_id = %(org)s AND timestamp > %(since)s AND timestamp <= %(at)s
                    AND severity = ANY(%(severities)s)
                ORDER BY timestamp DESC LIMIT 10000) newest
            GROUP BY 1, 2, 3 ORDER BY count(*) DESC, 1, 2, 3 LIMIT 1""",
        org=org_id,
        since=at - timedelta(hours=1),
        at=at,
        severities=list(SEVERITIES[SEVERITIES.index(least) :]),
    )


async def exposed_hosts(db: Queries, org_id: str, values: list[str]) -> list[str]:
    """Names of hosts whose events mention these values. A flood of events may hide some."""
    return await db.values(
        """SELECT DISTINCT hostname FROM (
               SELECT hostname FROM threats
               WHERE org_id = %(org)s
                   AND (attacker = ANY(%(values)s) OR indicators && %(ids)s::text[])
               LIMIT 10000) found ORDER BY 1""",
        org=org_id,
        values=values,
        ids=[indicator_id(each) for each in values],
    )

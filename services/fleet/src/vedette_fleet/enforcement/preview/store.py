"""SQL for the history that a preview runs on."""

import msgspec
from psycopg.rows import tuple_row

from vedette_fleet.enforcement.policies.store import APPLYING
from vedette_runtime.db.queries import Queries
from vedette_schema.wire import Timestamp

PAGE = 20_000
# The id, agent, type, attacker, user, own time and time of receipt. A struct would be slower.
Event = tuple[str, str, str, str, str | None, float, float]


class Host(msgspec.Struct):
    """`version` is that of the policy which it gets now."""

    id: str
    hostname: str
    origin: str
    tags: list[str]
    version: int | None
    overrides: msgspec.Raw | None


class SignIn(msgspec.Struct, gc=False):
    id: str
    address: str
    agent_id: str
    hostname: str
    user: str
    at: float
    suspicious: bool
    vouches: bool


class Survey(msgspec.Struct):
    """`dense` is a JSON object whose keys are attackers, which PostgreSQL searches quickly."""

    events: int
    dense: str


async def hosts(db: Queries, org_id: str) -> list[Host]:
    """The first has no id or tags, and stands for the agents that have been removed."""
    return await db.all(
        Host,
        f"""SELECT id, hostname, origin, tags, {APPLYING} AS version, overrides FROM (
                SELECT '' AS id, 'a removed host' AS hostname, '' AS origin,
                    %(org_id)s::text AS org_id, '{{}}'::text[] AS tags, NULL::json AS overrides
                UNION ALL SELECT id, hostname, coalesce(origin, id), org_id, tags, overrides
                FROM agents WHERE org_id = %(org_id)s) agents
            ORDER BY id""",
        org_id=org_id,
    )


async def spared(db: Queries, org_id: str) -> list[str]:
    """What the hosts have or never block."""
    sql = """SELECT DISTINCT value FROM spared
             WHERE org_id = %(org_id)s AND kind <> 'known' AND ended_at IS NULL"""
    return await db.values(sql, org_id=org_id)


async def sign_ins(db: Queries, org_id: str) -> list[SignIn]:
    """In the order of receipt, those from addresses that a rule could have counted."""
    return await db.all(
        SignIn,
        """SELECT id, address, agent_id, hostname, username AS user, suspicious,
               date_part('epoch', timestamp) AS at, (service IN ('ssh', 'sshd')
                   AND (SELECT vouches FROM agents WHERE agents.id = agent_id)) IS TRUE AS vouches
           FROM sign_ins WHERE org_id = %(org_id)s AND (EXISTS (
                   SELECT FROM threats WHERE attacker = address AND org_id = %(org_id)s OFFSET 0)
               OR address LIKE '%%:%%' AND EXISTS (
                   SELECT FROM threats WHERE attacker LIKE '%%:%%' AND org_id = %(org_id)s
                       AND network(set_masklen(attacker::inet, 64))
                           = network(set_masklen(address::inet, 64)) OFFSET 0))
           ORDER BY id""",
        org_id=org_id,
    )


async def time_of_nth_latest(db: Queries, org_id: str, number: int) -> Timestamp | None:
    if await db.total("threats", org_id) <= number:
        return None
    sql = """SELECT timestamp FROM threats WHERE org_id = %(org_id)s
             ORDER BY timestamp DESC OFFSET %(number)s LIMIT 1"""
    at: Timestamp | None = await db.value(sql, org_id=org_id, number=number)
    return at


async def survey(db: Queries, org_id: str, since: Timestamp, least: int, window: int) -> Survey:
    """Find the attackers who ever had `least` events within `window` seconds."""
    return await db.exactly(
        Survey,
        """WITH spaced AS (
               SELECT attacker, timestamp, lag(timestamp, %(least)s::int - 1) OVER (
                   PARTITION BY attacker ORDER BY timestamp) AS earlier
               FROM threats WHERE attacker IS NOT NULL AND org_id = %(org_id)s),
           attackers AS (
               SELECT attacker, count(*) FILTER (WHERE timestamp >= %(since)s) AS events,
                   min(timestamp - earlier) <= make_interval(secs => %(window)s) AS is_dense
               FROM spaced GROUP BY attacker)
           SELECT coalesce(sum(events), 0)::int AS events,
               coalesce(json_object_agg(attacker, 1) FILTER (WHERE is_dense), '{}')::text AS dense
           FROM attackers""",
        org_id=org_id,
        since=since,
        least=least,
        window=window,
    )


async def events(db: Queries, org_id: str, dense: str, after: str, before: str) -> list[Event]:
    """A page of those attackers' events, and of all in IPv6, in the order of receipt."""
    sql = f"""SELECT id, agent_id, type, attacker, details->>'user',
                  date_part('epoch', timestamp), date_part('epoch', received_at)
              FROM threats WHERE org_id = %(org_id)s AND id > %(after)s AND id < %(before)s
                  AND (attacker LIKE '%%:%%' OR %(dense)s::jsonb ? attacker)
              ORDER BY id LIMIT {PAGE}"""
    params = {"org_id": org_id, "dense": dense, "after": after, "before": before}
    return await (await db.run(sql, params, tuple_row)).fetchall()

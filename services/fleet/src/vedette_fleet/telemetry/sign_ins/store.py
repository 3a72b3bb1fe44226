"""SQL for sign-ins."""

from datetime import timedelta

from msgspec.structs import asdict

from vedette_fleet.telemetry.sign_ins.detection import BlockPeriod, Failure, History, SignIn
from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.attacks import BRUTE_FORCE, KNOWN_FOR
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import Timestamp

# Only so many of an address's latest events are read. That is far above any sensible threshold.
_MOST = 10_000
_VOUCHES = """(service IN ('ssh', 'sshd')
    AND (SELECT vouches FROM agents WHERE agents.id = agent_id)) IS TRUE"""
_GIVEN = "json_each_text(%(starts)s) AS given (asked, start)"
_OF_ASKED = "FROM sign_ins WHERE address = asked AND org_id = %(org_id)s"


def _listed_at(entries: str) -> str:
    """SQL for two times: when `entries` listed the address itself, and when a range around it."""
    return f"""(SELECT listing_at FROM {entries} AND id = %(ids)s::jsonb->>asked),
        (SELECT min(listing_at) FROM {entries} AND net >> asked::inet
            AND coalesce(asked::inet <<= ANY(pieces::inet[]), true))"""


async def insert(tx: Transaction, org_id: str, sign_ins: list[SignIn]) -> None:
    await tx.execute(
        """INSERT INTO sign_ins SELECT * FROM json_populate_recordset(NULL::sign_ins, %(rows)s)
           ORDER BY event_id ON CONFLICT DO NOTHING""",
        rows=records([asdict(each) | {"org_id": org_id} for each in sign_ins]),
    )


async def mark_suspicious(tx: Transaction, ids: list[str]) -> None:
    await tx.execute("UPDATE sign_ins SET suspicious = true WHERE id = ANY(%(ids)s)", ids=ids)


async def ids_of(db: Queries, agent_id: str, event_ids: list[str]) -> dict[str, str]:
    """The stored ids of an agent's sign-ins, by the agent's own `eventId`."""
    ids: dict[str, str] | None = await db.value(
        """SELECT jsonb_object_agg(event_id, id) FROM sign_ins
           WHERE agent_id = %(agent_id)s AND event_id = ANY(%(event_ids)s)""",
        agent_id=agent_id,
        event_ids=event_ids,
    )
    return ids or {}


async def signed_in_since(db: Queries, org_id: str, starts: dict[str, Timestamp]) -> list[str]:
    """Those addresses that have an unsuspicious sign-in at or after their time in `starts`."""
    return await db.values(
        f"""SELECT asked FROM {_GIVEN} WHERE EXISTS (
                SELECT {_OF_ASKED} AND timestamp >= start::timestamptz AND NOT suspicious
                OFFSET 0)""",
        org_id=org_id,
        starts=records(starts),
    )


async def histories(
    db: Queries, org_id: str, starts: dict[str, Timestamp], lead: timedelta
) -> list[History]:
    """What each address has done, beginning `lead` before its time in `starts`."""
    params = {"org_id": org_id, "starts": records(starts), "lead": lead}
    recent = f"timestamp >= start::timestamptz - %(lead)s ORDER BY timestamp DESC LIMIT {_MOST}"
    found = await db.all(
        History,
        f"""SELECT asked AS address, start::timestamptz,
                (SELECT max(timestamp) + %(known_for)s {_OF_ASKED} AND NOT suspicious AND {_VOUCHES}
                    AND timestamp < start::timestamptz) AS known_until,
                least({_listed_at("entries WHERE listed")},
                    {_listed_at("marked_entries WHERE listed AND org_id = %(org_id)s")}
                ) AS listed_at
            FROM {_GIVEN}""",
        **params,
        known_for=KNOWN_FOR,
        ids=records({address: indicator_id(address) for address in starts}),
    )
    by_address = {each.address: each for each in found}
    for failure in await db.all(
        Failure,
        f"""SELECT events.* FROM {_GIVEN}, LATERAL (
                SELECT id, attacker AS address, agent_id, username, timestamp, retried,
                    least(attempts, 1e6)::int AS attempts
                FROM standing_threats WHERE attacker = asked AND org_id = %(org_id)s
                    AND type = '{BRUTE_FORCE}' AND {recent}) events""",
        **params,
    ):
        by_address[failure.address].failures.append(failure)
    for sign_in in await db.all(
        SignIn,
        f"""SELECT events.* FROM {_GIVEN}, LATERAL (
                SELECT id, address, agent_id, hostname, username, service, timestamp, event_id,
                    suspicious, {_VOUCHES} AS vouches {_OF_ASKED} AND {recent}) events""",
        **params,
    ):
        by_address[sign_in.address].sign_ins.append(sign_in)
    for block in await db.all(
        BlockPeriod,
        f"""SELECT blocks.* FROM {_GIVEN}, LATERAL (
                SELECT asked AS address, value <> asked AS of_range, scope, agent_id, created_at,
                    CASE WHEN status <> 'active' THEN least(ended_at, expires_at) END AS ended_at
                FROM blocks WHERE org_id || '' = %(org_id)s AND value::inet >>= asked::inet
                    AND status <> 'withheld'
                    AND coalesce(ended_at >= start::timestamptz - %(lead)s, true)
                OFFSET 0) blocks""",
        **params,
    ):
        by_address[block.address].blocks.append(block)
    return found

"""SQL for sign-ins."""

import msgspec
from msgspec.structs import asdict

from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.attacks import BRUTE_FORCE
from vedette_schema.fleet import Agent
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import Timestamp


class SignIn(msgspec.Struct):
    id: str
    address: str
    username: str
    service: str | None
    timestamp: Timestamp
    event_id: str | None
    suspicious: bool = False


class Record(msgspec.Struct):
    """What stands against an address."""

    address: str
    blocked_at: Timestamp | None
    listed: bool
    has_failed: bool


async def insert(tx: Transaction, agent: Agent, sign_ins: list[SignIn]) -> None:
    host = {"org_id": agent.org_id, "agent_id": agent.id, "hostname": agent.hostname}
    await tx.execute(
        """INSERT INTO sign_ins SELECT * FROM json_populate_recordset(NULL::sign_ins, %(rows)s)
           ORDER BY event_id ON CONFLICT DO NOTHING""",
        rows=records([asdict(each) | host for each in sign_ins]),
    )


async def ids_of(db: Queries, agent_id: str, event_ids: list[str]) -> dict[str, str]:
    """The stored ids of an agent's sign-ins, by the agent's own `eventId`."""
    ids: dict[str, str] | None = await db.value(
        """SELECT jsonb_object_agg(event_id, id) FROM sign_ins
           WHERE agent_id = %(agent_id)s AND event_id = ANY(%(event_ids)s)""",
        agent_id=agent_id,
        event_ids=event_ids,
    )
    return ids or {}


async def records_of(db: Queries, org_id: str, addresses: list[str]) -> dict[str, Record]:
    found = await db.all(
        Record,
        f"""SELECT address,
                (SELECT min(created_at) FROM blocks WHERE org_id = %(org_id)s
                    AND value = address AND status = 'active') AS blocked_at,
                EXISTS (SELECT FROM entries WHERE id = own_id AND listed OFFSET 0)
                OR EXISTS (SELECT FROM entries WHERE net >> address::inet AND listed
                    AND coalesce(address::inet <<= ANY(pieces::inet[]), true)) AS listed,
                EXISTS (SELECT FROM threats WHERE attacker = address AND org_id = %(org_id)s
                    AND type = '{BRUTE_FORCE}' OFFSET 0) AS has_failed
            FROM json_each_text(%(ids)s) AS given (address, own_id)""",
        org_id=org_id,
        ids=records({address: indicator_id(address) for address in addresses}),
    )
    return {each.address: each for each in found}


async def vouches(db: Queries, agent_id: str) -> bool:
    return bool(await db.value("SELECT vouches FROM agents WHERE id = %(id)s", id=agent_id))

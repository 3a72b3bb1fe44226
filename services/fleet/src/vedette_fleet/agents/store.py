"""SQL for agents."""

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import AgentState
from vedette_schema.fleet import Agent
from vedette_schema.wire import Collection

AGENT = columns(Agent)


class Beat(msgspec.Struct, gc=False):
    id: str
    within: str | None  # the organisation that the caller is confined to
    connects_from: str | None
    uptime: float | None
    cpu: float | None
    memory: float | None
    version: str | None


class Beaten(msgspec.Struct, gc=False):
    id: str
    org_id: str
    hostname: str
    ip: str
    returned: bool


async def insert(tx: Transaction, agent: Agent, connects_from: str, key_salt: bytes) -> None:
    await tx.execute(
        f"""INSERT INTO agents ({AGENT}, connects_from, key_salt)
            VALUES ({placeholders(Agent)}, %(connects_from)s, %(key_salt)s)""",
        **msgspec.structs.asdict(agent),
        connects_from=connects_from,
        key_salt=key_salt,
    )
    tx.count("agents", agent.org_id)


async def get(db: Queries, agent_id: str) -> Agent | None:
    return await db.one(Agent, f"SELECT {AGENT} FROM agents WHERE id = %(id)s", id=agent_id)


async def remove(tx: Transaction, ids: list[str]) -> list[AgentState]:
    removed = await tx.all(
        AgentState,
        """WITH gone AS (DELETE FROM agents WHERE id = ANY(%(ids)s) RETURNING id, org_id)
           INSERT INTO removed_agents TABLE gone RETURNING id, org_id, true AS removed""",
        ids=ids,
    )
    for agent in removed:
        tx.count("agents", agent.org_id, -1)
    return removed


async def key_salt(db: Queries, agent_id: str) -> bytes | None:
    salt: bytes | None = await db.value(
        "SELECT key_salt FROM agents WHERE id = %(id)s", id=agent_id
    )
    return salt


async def beat(tx: Transaction, beats: list[Beat]) -> list[Beaten]:
    """Rows are locked in the order of their ids, so that workers cannot deadlock."""
    return await tx.all(
        Beaten,
        """WITH beat AS (
               SELECT given.*, status <> 'online' OR last_heartbeat IS NULL AS returned
               FROM json_to_recordset(%(beats)s) AS given (id text, within text,
                   connects_from text, uptime float8, cpu float8, memory float8, version text)
               JOIN agents ON agents.id = given.id AND org_id = coalesce(within, org_id)
               ORDER BY agents.id FOR NO KEY UPDATE OF agents)
           UPDATE agents SET status = 'online', last_heartbeat = %(now)s, key_salt = NULL,
               connects_from = coalesce(beat.connects_from, agents.connects_from),
               uptime = coalesce(beat.uptime, agents.uptime),
               cpu = coalesce(beat.cpu, agents.cpu),
               memory = coalesce(beat.memory, agents.memory),
               version = coalesce(beat.version, agents.version)
           FROM beat WHERE agents.id = beat.id
           RETURNING agents.id, org_id, hostname, ip, returned""",
        beats=records(beats),
        now=tx.now,
    )


async def own_addresses(db: Queries, org_id: str, addresses: list[str]) -> set[str]:
    """Those of the addresses that the organisation's agents have, or connect from."""
    return set(
        await db.values(
            """SELECT address FROM unnest(%(addresses)s::text[]) address
               WHERE EXISTS (SELECT FROM agents WHERE org_id || '' = %(org_id)s
                             AND (ip = address OR connects_from = address))""",
            org_id=org_id,
            addresses=addresses,
        )
    )


async def states_after(db: Queries, after: str) -> list[AgentState]:
    return await db.all(
        AgentState,
        """SELECT id, org_id, false AS removed FROM agents WHERE id > %(after)s
           UNION ALL SELECT id, org_id, true FROM removed_agents WHERE id > %(after)s
           ORDER BY id LIMIT 500""",
        after=after,
    )


async def page(db: Queries, org_id: str | None, window: Window) -> Collection[Agent]:
    return await db.page(
        Agent,
        select=AGENT,
        source="agents",
        where=Where().equal(org_id=org_id),
        order="registered_at DESC, id DESC",
        window=window,
    )

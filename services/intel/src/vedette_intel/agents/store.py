"""SQL for intel's copy of fleet's agents."""

from msgspec.structs import asdict

from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import AgentState


async def save(tx: Transaction, agents: list[AgentState]) -> None:
    """Save agents. Ids are never reused, so a removal is final in any order of events."""
    await tx.execute(
        """INSERT INTO agents SELECT id, min(org_id), bool_or(removed)
           FROM json_populate_recordset(NULL::agents, %(rows)s) GROUP BY id
           ON CONFLICT (id) DO UPDATE SET removed = agents.removed OR excluded.removed""",
        rows=records([asdict(agent) for agent in agents]),
    )


async def get(db: Queries, agent_id: str) -> AgentState | None:
    sql = "SELECT id, org_id, removed FROM agents WHERE id = %(id)s"
    return await db.one(AgentState, sql, id=agent_id)


async def clear(tx: Transaction) -> None:
    await tx.execute("DELETE FROM agents")

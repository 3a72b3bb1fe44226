"""SQL for actions and their orders."""

from msgspec.structs import asdict

from vedette_runtime.db.queries import Queries, Where, Window, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.actions import Action, ActionName, ActionStatus
from vedette_schema.wire import Collection, Timestamp

_ACTION = columns(Action)
_REPLACE = ", ".join(f"{name} = excluded.{name}" for name in Action.__struct_fields__[1:])
# The orders that an agent has not answered. Its index holds only those, so it is nearly empty.
WAITING_ORDERS = """(
    SELECT json_agg(json_build_object(
        'id', order_id, 'actionId', local_id, 'kind', order_kind, 'until', order_until))
    FROM (SELECT order_id, local_id, order_kind, order_until FROM actions
          WHERE agent_id = agents.id AND order_id IS NOT NULL
          ORDER BY ordered_at LIMIT 100) waiting)"""


async def lock_agent(tx: Transaction, agent_id: str) -> bool:
    """Serialise changes to an agent's actions, and put off its removal. False if it is gone."""
    await tx.lock(f"actions {agent_id}")
    return bool(
        await tx.value("SELECT true FROM agents WHERE id = %(id)s FOR KEY SHARE", id=agent_id)
    )


async def save(tx: Transaction, actions: list[Action]) -> None:
    rows = [
        asdict(each) | {"closed_at": None if each.status == "active" else tx.now}
        for each in actions
    ]
    await tx.execute(
        f"""INSERT INTO actions SELECT * FROM json_populate_recordset(NULL::actions, %(rows)s)
            ON CONFLICT (id) DO UPDATE SET {_REPLACE}, closed_at = excluded.closed_at""",
        rows=records(rows),
    )


async def get(db: Queries, action_id: str) -> Action | None:
    return await db.one(Action, f"SELECT {_ACTION} FROM actions WHERE id = %(id)s", id=action_id)


async def by_local_id(db: Queries, agent_id: str, local_ids: list[str]) -> dict[str, Action]:
    sql = f"SELECT {_ACTION} FROM actions WHERE agent_id = %(id)s AND local_id = ANY(%(local)s)"
    return {each.local_id: each for each in await db.all(Action, sql, id=agent_id, local=local_ids)}


async def received_since(db: Queries, agent_id: str, since: Timestamp) -> int:
    sql = "SELECT count(*) FROM actions WHERE agent_id = %(id)s AND received_at > %(since)s"
    return int(await db.value(sql, id=agent_id, since=since))


async def page(
    db: Queries,
    org_id: str | None,
    agent_id: str | None,
    action: ActionName | None,
    status: ActionStatus | None,
    window: Window,
) -> Collection[Action]:
    where = Where().equal(agent_id=agent_id, action=action, status=status)
    total = None if where else await db.total("actions", org_id)
    return await db.page(
        Action,
        select=_ACTION,
        source="actions",
        where=where.equal(org_id=org_id),
        order="received_at DESC, id DESC",
        key="id",
        window=window,
        total=total,
    )


async def close_for(tx: Transaction, agent_ids: list[str]) -> None:
    """Drop the orders of removed agents, and let their actions age like those that have ended."""
    await tx.execute(
        """UPDATE actions SET closed_at = %(now)s, order_id = NULL, order_kind = NULL,
               order_until = NULL, ordered_at = NULL, ordered_by = NULL
           WHERE agent_id = ANY(%(ids)s) AND closed_at IS NULL""",
        ids=agent_ids,
        now=tx.now,
    )

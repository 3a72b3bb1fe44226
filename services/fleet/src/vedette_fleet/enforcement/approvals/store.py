"""SQL for approvals."""

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.actions import Action
from vedette_schema.approvals import Approval, ApprovalStatus, Outcome
from vedette_schema.wire import Collection, Timestamp

_APPROVAL = columns(Approval)
# An agent's verdicts of the last hour. Every heartbeat's answer repeats them, in case one is lost.
RECENT_VERDICTS = """(
    SELECT json_agg(json_build_object('id', id, 'status', status, 'decidedAt', decided_at)
                    ORDER BY decided_at, id)
    FROM approvals WHERE agent_id = agents.id AND decided_at > %(now)s - interval '1 hour')"""


async def insert(tx: Transaction, approval: Approval) -> None:
    await tx.execute(
        f"INSERT INTO approvals ({_APPROVAL}) VALUES ({placeholders(Approval)})",
        **msgspec.structs.asdict(approval) | {"details": records(approval.details)},
    )
    tx.count("approvals", approval.org_id)


async def requested_since(db: Queries, agent_id: str, since: Timestamp) -> int:
    count: int = await db.value(
        "SELECT count(*) FROM approvals WHERE agent_id = %(id)s AND requested_at > %(since)s",
        id=agent_id,
        since=since,
    )
    return count


async def get(db: Queries, approval_id: str) -> Approval | None:
    sql = f"SELECT {_APPROVAL} FROM approvals WHERE id = %(id)s"
    return await db.one(Approval, sql, id=approval_id)


async def page(
    db: Queries,
    org_id: str | None,
    status: ApprovalStatus | None,
    agent_id: str | None,
    window: Window,
) -> Collection[Approval]:
    return await db.page(
        Approval,
        select=_APPROVAL,
        source="approvals",
        where=Where().equal(org_id=org_id, status=status, agent_id=agent_id),
        order="requested_at DESC, id DESC",
        key="id",
        window=window,
        total=None if status or agent_id is not None else await db.total("approvals", org_id),
    )


async def decide(
    tx: Transaction, approval_id: str, outcome: Outcome, by: str, reason: str | None
) -> Approval | None:
    """Decide a pending approval. None if it has expired, or another request decided it first."""
    return await tx.one(
        Approval,
        f"""UPDATE approvals SET status = %(outcome)s, decided_at = %(now)s, decided_by = %(by)s,
                reason = %(reason)s
            WHERE id = %(id)s AND status = 'pending' AND expires_at > %(now)s
            RETURNING {_APPROVAL}""",
        id=approval_id,
        outcome=outcome,
        by=by,
        reason=reason,
        now=tx.now,
    )


async def note_results(tx: Transaction, actions: list[Action]) -> None:
    """Copy each action's result to its approval, if the same agent asked for that."""
    await tx.execute(
        """UPDATE approvals SET action_id = done.id, action_status = done.status,
               action_reason = done.reason
           FROM actions done WHERE done.id = ANY(%(ids)s) AND approvals.id = done.approval_id
               AND approvals.agent_id = done.agent_id""",
        ids=[each.id for each in actions],
    )


async def expire(tx: Transaction, limit: int) -> list[Approval]:
    return await tx.all(
        Approval,
        f"""UPDATE approvals SET status = 'expired', decided_at = %(now)s WHERE id = ANY (ARRAY(
                SELECT id FROM approvals WHERE status = 'pending' AND expires_at <= %(now)s
                LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED))
            RETURNING {_APPROVAL}""",
        now=tx.now,
        limit=limit,
    )


async def expire_for(tx: Transaction, agent_ids: list[str], reason: str) -> list[Approval]:
    return await tx.all(
        Approval,
        f"""UPDATE approvals SET status = 'expired', decided_at = %(now)s, reason = %(reason)s
            WHERE agent_id = ANY(%(ids)s) AND status = 'pending' RETURNING {_APPROVAL}""",
        ids=agent_ids,
        reason=reason,
        now=tx.now,
    )

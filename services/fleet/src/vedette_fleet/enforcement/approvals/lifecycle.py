"""The life of an approval: it is asked for, then decided once or left to expire."""

from datetime import timedelta

from vedette_domain.object_limits import object_limit
from vedette_fleet.enforcement.approvals import store
from vedette_fleet.records.marked.details import reveal_an_entry
from vedette_fleet.visibility import about_agent
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, NotFound, TooMany
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.approvals import (
    Approval,
    ApprovalDecided,
    ApprovalRequest,
    ApprovalRequested,
    Decision,
    Outcome,
)
from vedette_schema.fleet import Agent
from vedette_schema.wire import narrow

_HOUR = timedelta(hours=1)
# This also bounds the verdicts in a heartbeat's answer.
MAX_PER_HOUR = 100
_AT_ONCE = 500


async def request(tx: Transaction, call: Call, agent: Agent, form: ApprovalRequest) -> Approval:
    await tx.lock(f"approvals {agent.id}")
    if await store.requested_since(tx, agent.id, tx.now - _HOUR) >= MAX_PER_HOUR:
        raise TooMany(f"An agent may ask for {MAX_PER_HOUR} approvals an hour.", retry_after=60)
    details = object_limit(call).cut(form.details)
    approval = Approval(
        id=new_id("approval"),
        org_id=agent.org_id,
        agent_id=agent.id,
        hostname=agent.hostname,
        action=form.action,
        trigger=form.trigger,
        details=details,
        marked=await reveal_an_entry(tx, agent.org_id, form.trigger, details),
        status="pending",
        requested_at=tx.now,
        expires_at=tx.now + _HOUR,
    )
    await store.insert(tx, approval)
    event = narrow(approval, ApprovalRequested, approval_id=approval.id)
    tx.emit(event, about_agent(agent.org_id, agent.id))
    call.audit(tx, "create", "approvals", _summary(approval), agent.org_id)
    return approval


async def find(db: Queries, call: Call, approval_id: str) -> Approval:
    approval = await store.get(db, approval_id)
    if approval is None or not call.sees(approval.org_id):
        raise NotFound("No such approval.")
    return approval


async def decide(tx: Transaction, call: Call, approval_id: str, decision: Decision) -> Approval:
    await find(tx, call, approval_id)
    outcome: Outcome = "approved" if decision.approve else "denied"
    by = call.caller.credential.name
    approval = await store.decide(tx, approval_id, outcome, by, decision.reason)
    if approval is None:
        raise Conflict("The approval has been decided already, or has expired.")
    _announce(tx, approval)
    call.audit(tx, "update", "approvals", _summary(approval), approval.org_id)
    return approval


async def expire(tx: Transaction) -> bool:
    """Expire overdue approvals. Only pending ones are changed, so each is announced once."""
    expired = await store.expire(tx, _AT_ONCE)
    for approval in expired:
        _announce(tx, approval)
    return len(expired) == _AT_ONCE


async def end_of_removed(tx: Transaction, agent_ids: list[str]) -> None:
    for approval in await store.expire_for(tx, agent_ids, "Its agent was removed."):
        _announce(tx, approval)


def _announce(tx: Transaction, approval: Approval) -> None:
    event = narrow(approval, ApprovalDecided, approval_id=approval.id)
    tx.emit(event, about_agent(approval.org_id, approval.agent_id))


def _summary(approval: Approval) -> str:
    return f"{approval.id}: {approval.action} on {approval.hostname}, {approval.status}"

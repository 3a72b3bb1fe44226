"""Stores what an agent says of its actions. Reports may repeat, and may arrive in any order."""

from datetime import timedelta

from msgspec.structs import replace

from vedette_domain.object_limits import ObjectLimit
from vedette_fleet.enforcement.actions import store
from vedette_fleet.enforcement.approvals import store as approvals
from vedette_fleet.records.agents.lookup import unknown_agent
from vedette_fleet.records.marked.details import reveal_an_entry
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import TooMany
from vedette_runtime.ids import new_id
from vedette_schema.actions import Action, ActionReport, ActionReported
from vedette_schema.events import Audience
from vedette_schema.fleet import Agent
from vedette_schema.wire import narrow, not_after

MAX_PER_HOUR = 1000
_LONGEST_REASON = 1000
_NO_ORDER = dict.fromkeys(("order_id", "order_kind", "order_until", "ordered_at", "ordered_by"))


async def take(
    tx: Transaction, agent: Agent, reports: list[ActionReport], limit: ObjectLimit
) -> None:
    if not await store.lock_agent(tx, agent.id):
        raise unknown_agent()
    latest = {each.id: each for each in sorted(reports, key=lambda each: each.revision)}
    stored = await store.by_local_id(tx, agent.id, list(latest))
    await _count_new(tx, agent, len(latest) - len(stored))
    answered, changed = {each.order_id for each in reports}, []
    for report in latest.values():
        action = before = stored.get(report.id)
        if action is None or report.revision > action.revision:
            action = await _revised(tx, agent, before, report, limit)
        # An action that has ended leaves nothing to undo or renew.
        if action.order_id in answered or action.status != "active":
            action = replace(action, **_NO_ORDER)
        if action != before:
            changed.append(action)
            tx.emit(narrow(action, ActionReported, action_id=action.id), Audience(agent.org_id))
    if changed:
        await store.save(tx, changed)
        await approvals.note_results(tx, [each for each in changed if each.approval_id])


async def _count_new(tx: Transaction, agent: Agent, new: int) -> None:
    hour_ago = tx.now - timedelta(hours=1)
    if new and await store.received_since(tx, agent.id, hour_ago) + new > MAX_PER_HOUR:
        raise TooMany(f"An agent may report {MAX_PER_HOUR} new actions an hour.", retry_after=60)
    tx.count("actions", agent.org_id, new)


async def _revised(
    tx: Transaction, agent: Agent, before: Action | None, report: ActionReport, limit: ObjectLimit
) -> Action:
    details = limit.cut(report.details)
    return Action(
        id=before.id if before else new_id("action"),
        org_id=agent.org_id,
        agent_id=agent.id,
        hostname=agent.hostname,
        local_id=report.id,
        revision=report.revision,
        action=report.action,
        status=report.status,
        at=not_after(tx.now, report.at),
        ends_at=report.ends_at,
        reason=report.reason and report.reason[:_LONGEST_REASON],
        trigger=report.trigger,
        approval_id=report.approval_id,
        details=details,
        marked=bool(before and before.marked)
        or await reveal_an_entry(tx, agent.org_id, report.trigger, details),
        received_at=before.received_at if before else tx.now,
        **{name: getattr(before, name) for name in _NO_ORDER if before},
    )

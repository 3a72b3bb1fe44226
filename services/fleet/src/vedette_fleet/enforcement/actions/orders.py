"""Orders to undo or renew an action. Each action has at most one that waits for its agent."""

from datetime import timedelta

from msgspec.structs import replace

from vedette_fleet.enforcement.actions import store
from vedette_fleet.visibility import about_agent
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, Invalid, NotFound
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema import durations
from vedette_schema.actions import Action, ActionOrdered, OrderKind
from vedette_schema.wire import Timestamp

_LONGEST_RENEWAL = timedelta(days=7)


async def find(db: Queries, call: Call, action_id: str) -> Action:
    action = await store.get(db, action_id)
    if action is None or not call.sees(action.org_id):
        raise NotFound("No such action.")
    return action


async def undo(tx: Transaction, call: Call, action_id: str) -> Action:
    action = await _lock_active(tx, call, action_id)
    return action if action.order_kind == "undo" else await _order(tx, call, action, "undo")


async def renew(tx: Transaction, call: Call, action_id: str, duration: str) -> Action:
    action = await _lock_active(tx, call, action_id)
    length = timedelta(seconds=durations.seconds(duration.lower()) or 0)
    if not length or length > _LONGEST_RENEWAL:
        raise Invalid(f"duration: expected one such as 30m or 4h, up to {_LONGEST_RENEWAL.days}d")
    if action.action != "isolate_host":
        raise Conflict("Only an isolation can be renewed.")
    if action.order_kind == "undo":
        raise Conflict("An order to undo this action is waiting for its agent.")
    return await _order(tx, call, action, "renew", tx.now + length)


async def _lock_active(tx: Transaction, call: Call, action_id: str) -> Action:
    if not await store.lock_agent(tx, (await find(tx, call, action_id)).agent_id):
        raise Conflict("The action's agent was removed, so it can be undone only on its host.")
    action = await find(tx, call, action_id)  # a report may have come before the lock
    if action.status != "active":
        advice = " To end a block, unblock its address." if action.action == "block_ip" else ""
        raise Conflict(f"The action is not in force: its status is {action.status}.{advice}")
    return action


async def _order(
    tx: Transaction, call: Call, action: Action, kind: OrderKind, until: Timestamp | None = None
) -> Action:
    action = replace(
        action,
        order_id=new_id("order"),
        order_kind=kind,
        order_until=until,
        ordered_at=tx.now,
        ordered_by=call.caller.credential.name,
    )
    await store.save(tx, [action])
    event = ActionOrdered(action.id, action.agent_id, action.hostname, action.action, kind, until)
    tx.emit(event, about_agent(action.org_id, action.agent_id))
    summary = f"{action.id}: {kind} {action.action} on {action.hostname}"
    call.audit(
        tx, "update", "actions", summary + (f" until {until}" if until else ""), action.org_id
    )
    return action

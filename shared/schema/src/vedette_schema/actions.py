"""What an agent does in response to a threat, and what people order it to undo."""

from typing import Annotated, Literal

from msgspec import Meta, field

from vedette_schema.events import Event
from vedette_schema.wire import Count, FreeText, Name, Object, Timestamp, Wire

ActionName = Literal["kill_process", "quarantine_file", "block_ip", "isolate_host"]
# `active` is a quarantine or an isolation that holds. `expired` is an isolation whose time ran out.
ActionStatus = Literal["done", "active", "failed", "refused", "undone", "expired"]
OrderKind = Literal["undo", "renew"]
MAX_ACTION_REPORTS = 100


class ActionReport(Wire, kw_only=True):
    """An action as it stands. The report with the highest `revision` for an `id` counts.

    `details` says what was acted on, and `reason` why it failed, was refused or ended.
    """

    id: Name
    revision: Count = 0
    action: ActionName
    status: ActionStatus
    at: Timestamp
    ends_at: Timestamp | None = None
    reason: FreeText | None = None
    trigger: Name | None = None
    approval_id: Name | None = None
    details: Object = {}
    order_id: Name | None = None  # the last order that the agent has dealt with, even in vain


class ActionReports(Wire):
    actions: Annotated[list[ActionReport], Meta(max_length=MAX_ACTION_REPORTS)]


class Order(Wire):
    """Heartbeats' answers repeat it until a report of its action names it in `orderId`."""

    id: str
    action_id: str  # the `id` in the agent's reports
    kind: OrderKind
    until: Timestamp | None = None  # the new end of a renewed isolation


class Renewal(Wire):
    duration: Name


class Action(Wire, kw_only=True):
    """An action as its agent last reported it. `localId` is its id on the host.

    The fields that begin with `order` are null unless an order waits for the agent. `marked`
    details name a marked entry, and are empty for a caller who may not see it.
    """

    id: str
    org_id: str = field(name="org_id")
    agent_id: str
    hostname: str
    local_id: str
    revision: int
    action: ActionName
    status: ActionStatus
    at: Timestamp
    ends_at: Timestamp | None
    reason: str | None
    trigger: str | None
    approval_id: str | None
    details: Object
    marked: bool
    received_at: Timestamp
    order_id: str | None = None
    order_kind: OrderKind | None = None
    order_until: Timestamp | None = None
    ordered_at: Timestamp | None = None
    ordered_by: str | None = None


class ActionReported(Event):
    NAME = "action_reported"
    action_id: str
    agent_id: str
    hostname: str
    action: ActionName
    status: ActionStatus
    ends_at: Timestamp | None


class ActionOrdered(Event):
    NAME = "action_ordered"
    action_id: str
    agent_id: str
    hostname: str
    action: ActionName
    kind: OrderKind
    until: Timestamp | None

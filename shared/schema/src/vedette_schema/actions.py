"""What an agent does in response to a threat, and what people order it to undo."""

from typing import Annotated, Literal

from msgspec import Meta

from vedette_schema.wire import Count, FreeText, Name, Object, Timestamp, Wire

ActionName = Literal["kill_process", "quarantine_file", "block_ip", "isolate_host"]
# `active` is a quarantine or an isolation that holds. `expired` is an isolation whose time ran out.
ActionStatus = Literal["done", "active", "failed", "refused", "undone", "expired"]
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
    action_id: str
    kind: Literal["undo", "renew"]
    until: Timestamp | None = None  # the new end of a renewed isolation

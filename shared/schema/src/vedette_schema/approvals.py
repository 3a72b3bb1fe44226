"""An agent's requests for leave to act, and their answers."""

from typing import Literal

from msgspec import field

from vedette_schema.actions import ActionStatus
from vedette_schema.events import Event
from vedette_schema.wire import Name, Note, Object, Timestamp, Wire

Outcome = Literal["approved", "denied", "expired"]
ApprovalStatus = Literal["pending", Outcome]


class ApprovalRequest(Wire):
    """`details` says what the action would touch, such as a process or a file."""

    action: Name
    trigger: Name | None = None
    details: Object = {}


class Decision(Wire):
    approve: bool
    reason: Note | None = None


class Approval(Wire, kw_only=True):
    """`actionId`, `actionStatus` and `actionReason` say what came of it, once the agent reports.

    `marked` details name a marked entry, and are empty for a caller who may not see it.
    """

    id: str
    org_id: str = field(name="org_id")
    agent_id: str
    hostname: str
    action: str
    trigger: str | None
    details: Object
    status: ApprovalStatus
    requested_at: Timestamp
    expires_at: Timestamp
    decided_at: Timestamp | None = None
    decided_by: str | None = None
    reason: str | None = None
    marked: bool = False
    action_id: str | None = None
    action_status: ActionStatus | None = None
    action_reason: str | None = None


class Verdict(Wire):
    """Only `approved` lets the agent act."""

    id: str
    status: Outcome
    decided_at: Timestamp


class ApprovalRequested(Event):
    NAME = "approval_requested"
    approval_id: str
    agent_id: str
    hostname: str
    action: str
    expires_at: Timestamp


class ApprovalDecided(Event):
    NAME = "approval_decided"
    approval_id: str
    agent_id: str
    hostname: str
    action: str
    status: Outcome

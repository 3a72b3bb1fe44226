"""An organisation's blocks and allowlist on fleet, and their receipts."""

from typing import Annotated, Literal

from msgspec import Meta, field

from vedette_schema.events import Event
from vedette_schema.fleet import AgentStatus
from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import Name, Note, Timestamp, Wire, org_id_field

BlockStatus = Literal["active", "lifted", "expired", "withheld"]
Reason = Annotated[Note, Meta(min_length=1)]


class WaitingAgent(Wire):
    agent_id: str
    hostname: str
    status: AgentStatus


class Receipt(Wire):
    """Who has confirmed `version`, which carried the latest change, or a later one.

    `waiting` names the first 200 who have not.
    """

    version: str
    total: int
    confirmed: int
    waiting: list[WaitingAgent]


class NewBlock(Wire):
    value: str
    reason: Reason
    duration: str = "1h"
    org_id: Name | None = org_id_field()


class Block(Wire, kw_only=True):
    """`outcome` says why it was withheld or lifted."""

    id: str
    org_id: str = field(name="org_id")
    value: str
    status: BlockStatus
    reason: str
    outcome: str | None
    agent_id: str | None
    created_by: str
    created_at: Timestamp
    expires_at: Timestamp | None


class BlockDetail(Block, kw_only=True):
    receipt: Receipt | None
    warnings: list[str]


class NewAllowance(Wire):
    value: str
    reason: Reason
    expires_at: Timestamp | None = None
    org_id: Name | None = org_id_field()


class Allowed(Wire, kw_only=True):
    id: str
    org_id: str = field(name="org_id")
    value: str
    type: IndicatorType
    reason: str
    created_by: str
    created_at: Timestamp
    expires_at: Timestamp | None


class AllowedDetail(Allowed, kw_only=True):
    receipt: Receipt


class BlockCreated(Event):
    NAME = "block_created"
    block_id: str
    value: str
    expires_at: Timestamp | None


class BlockLifted(Event):
    NAME = "block_lifted"
    block_id: str
    value: str

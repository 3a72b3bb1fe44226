"""An organisation's blocks and allowlist on fleet, and their receipts."""

from typing import Annotated, Literal

from msgspec import Meta, field

from vedette_schema.events import Event
from vedette_schema.fleet import AgentStatus
from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import Name, Note, Timestamp, Wire, org_id_field

BlockStatus = Literal["active", "lifted", "expired", "withheld"]
BlockScope = Literal["fleet", "host"]
ReceiptState = Literal["enforced", "notEnforcing", "spared", "waiting"]
AllowlistSource = Literal["fleet", "intel"]
MAX_HOST_BLOCKS = 500
Reason = Annotated[Note, Meta(min_length=1)]


class ReceiptAgent(Wire):
    agent_id: str
    hostname: str
    status: AgentStatus
    reason: str = ""


class Receipt(Wire):
    """How each agent stands with `version`, which carried the latest change.

    Each list names the first 200 of the agents that `counts` counts. `confirmed` is the number
    of those that are `enforced`.
    """

    version: str
    total: int
    confirmed: int
    waiting: list[ReceiptAgent]
    enforced: list[ReceiptAgent] = []
    not_enforcing: list[ReceiptAgent] = []
    spared: list[ReceiptAgent] = []
    counts: dict[ReceiptState, int] = {}


class NewBlock(Wire):
    """`value` is an address or a range. One wider than /16 (in IPv6, /32) needs `confirm`."""

    value: str
    reason: Reason
    duration: str = "1h"
    org_id: Name | None = org_id_field()
    confirm: bool = False


class Block(Wire, kw_only=True):
    """`outcome` says why it was withheld or lifted. Scope `host` is `agentId` alone.

    A `simulated` one is withheld, and `expiresAt` says when it would have ended.
    """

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
    scope: BlockScope = "fleet"
    hostname: str | None = None
    policy_version: str | None = None
    ended_at: Timestamp | None = None
    simulated: bool = False


class BlockDetail(Block, kw_only=True):
    receipt: Receipt | None
    warnings: list[str]


class HostBlock(Wire, kw_only=True):
    """A block that a host made by a rule. `outcome` says why the host ended it early.

    It is known by its `value` and `createdAt`, so a repeat changes nothing.
    """

    value: str
    reason: Reason
    created_at: Timestamp
    expires_at: Timestamp | None = None
    policy_version: Name | None = None
    outcome: Reason | None = None


class HostBlocks(Wire):
    blocks: Annotated[list[HostBlock], Meta(max_length=MAX_HOST_BLOCKS)]


class NewAllowance(Wire):
    """A public suffix, or a range wider than /16 (in IPv6, /32), needs `confirm`."""

    value: str
    reason: Reason
    expires_at: Timestamp | None = None
    org_id: Name | None = org_id_field()
    confirm: bool = False


class Allowed(Wire, kw_only=True):
    id: str
    org_id: str = field(name="org_id")
    value: str
    type: IndicatorType
    reason: str
    created_by: str
    created_at: Timestamp
    expires_at: Timestamp | None
    source: AllowlistSource = "fleet"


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


class HostBlocksChanged(Event):
    NAME = "host_blocks_changed"
    agent_id: str
    hostname: str
    block_ids: list[str] = []


class AddressUnblocked(Event):
    NAME = "address_unblocked"
    value: str

"""All that blocks or spares one address in an organisation."""

from typing import Literal

from msgspec import field

from vedette_schema.blocks import Block, Receipt
from vedette_schema.wire import Name, Timestamp, Wire, org_id_field

SparedKind = Literal["own", "never_block", "known"]


class Exemption(Wire):
    """`value` is the address, or a range around it."""

    kind: Literal[SparedKind, "allowlist", "protected"]
    value: str
    reason: str
    until: Timestamp | None = None


class Activity(Wire):
    """The events of one type that one host had from the address."""

    agent_id: str
    hostname: str
    type: str
    count: int
    first_seen: Timestamp
    last_seen: Timestamp


class Unblocking(Wire):
    """`evidenceWithdrawn` is null until intel has answered."""

    at: Timestamp
    by: str
    evidence_withdrawn: int | None
    receipt: Receipt


class AddressStanding(Wire, kw_only=True):
    """`listings` are intel's entries that cover it. They are `listed` unless it is spared.

    `markedListings` are those of them that only the organisation's restricted evidence lists.
    `blocks` has those in force and then the latest others, and `activity` the 200 latest rows.
    Ranges around it are among them, unless it is cut out. A range is `blocked` if any part is.
    `receipt` is of fleet's block or intel's listing, whichever came first.
    """

    org_id: str = field(name="org_id")
    value: str
    blocked: bool
    listed: bool
    listings: list[str]
    marked_listings: list[str] = []
    blocks: list[Block]
    receipt: Receipt | None
    exemptions: list[Exemption]
    activity: list[Activity]
    unblocking: Unblocking | None
    warnings: list[str]


class UnblockRequest(Wire, forbid_unknown_fields=True):
    value: str
    org_id: Name | None = org_id_field()

"""What a policy would have done with an organisation's stored events."""

from typing import Literal

from vedette_schema.blocks import BlockScope
from vedette_schema.policies import PolicyShare
from vedette_schema.wire import Timestamp, Wire

Difference = Literal["added", "removed", "longer", "shorter"]
MAX_LISTED = 1000


class PreviewedBlock(Wire, kw_only=True):
    """Scope `host` is `agentId` alone. With no `expiresAt` it would be permanent."""

    value: str
    scope: BlockScope
    agent_id: str
    hostname: str
    reason: str
    simulated: bool
    created_at: Timestamp
    expires_at: Timestamp | None


class SignedIn(Wire, kw_only=True):
    """A user who has signed in from an address that would have been blocked, as `value`.

    `lockedOut` counts the sign-ins that a block would have prevented.
    """

    address: str
    value: str
    user: str
    hostname: str
    sign_ins: int
    locked_out: int
    last_at: Timestamp


class Change(Wire):
    """How long an address would have been blocked in all, by the policy and by the present one."""

    value: str
    difference: Difference
    seconds: int
    present_seconds: int


class PreviewTotals(Wire):
    events: int
    blocks: int
    addresses: int
    signed_in: int
    changes: dict[Difference, int]


class Preview(Wire, kw_only=True):
    """Each list has at most 1,000 entries, and `totals` counts them all. `blocks` are the latest.

    `since` is null if all stored events were read. `replaces` counts the agents that the policy
    would reach, by what they get now.
    """

    signed_in: list[SignedIn]
    totals: PreviewTotals
    since: Timestamp | None
    changes: list[Change]
    blocks: list[PreviewedBlock]
    warnings: list[str]
    replaces: list[PolicyShare] = []

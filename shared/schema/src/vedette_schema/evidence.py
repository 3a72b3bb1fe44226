"""Signed evidence: an organisation's report of a period, and the chain of such reports."""

import hashlib

from msgspec import field

from vedette_schema.wire import Name, Timestamp, Wire, org_id_field

FORMAT = "vedette-evidence-1"


def digest(file: bytes) -> str:
    """Of the whole signed file, as `sha256sum` gives it."""
    return hashlib.sha256(file).hexdigest()


class EvidenceRequest(Wire):
    start: Timestamp = field(name="from")
    until: Timestamp = field(name="to")
    org_id: Name | None = org_id_field()


class EvidenceKey(Wire):
    public_key: str
    created_at: Timestamp
    current: bool


class Link(Wire):
    """What places a report in its organisation's chain."""

    id: str
    org_id: str = field(name="org_id")
    number: int
    previous: str | None
    start: Timestamp = field(name="from")
    until: Timestamp = field(name="to")
    created_at: Timestamp
    created_by: str
    warnings: list[str]


class EvidenceSummary(Link):
    public_key: str
    digest: str


class Totals(Wire):
    agents: int
    agents_with_gaps: int
    gaps: int
    gap_seconds: int


class CoveredAgent(Wire):
    agent_id: str
    hostname: str
    registered_at: Timestamp
    removed_at: Timestamp | None
    gaps: int
    gap_seconds: int


class CoverageGap(Wire):
    agent_id: str
    hostname: str
    began: Timestamp
    ended: Timestamp


class PolicyRecord(Wire):
    version: str
    name: str
    tags: list[str]
    created_at: Timestamp
    created_by: str
    confirmed: int


class Confirmation(Wire):
    version: str
    agent_id: str
    hostname: str
    at: Timestamp


class BlockRecord(Wire):
    value: str
    reason: str
    created_at: Timestamp
    created_by: str
    status: str
    ended_at: Timestamp | None
    outcome: str | None


class ApprovalRecord(Wire):
    hostname: str
    action: str
    requested_at: Timestamp
    status: str
    decided_at: Timestamp | None
    decided_by: str | None
    reason: str | None


class TwoFactor(Wire):
    members: int
    with_two_factor: int
    share: float | None


class EvidenceReport(Link):
    format: str
    org_name: str
    coverage: Totals
    threats_by_severity: dict[str, int]
    blocks_by_status: dict[str, int]
    approvals_by_status: dict[str, int]
    two_factor: TwoFactor
    agents: list[CoveredAgent]
    gaps: list[CoverageGap]
    policies: list[PolicyRecord]
    confirmations: list[Confirmation]
    blocks: list[BlockRecord]
    approvals: list[ApprovalRecord]

"""Fleet's requests, answers and stream events."""

from typing import Annotated, Literal

from msgspec import Meta, field

from vedette_schema.access import Role
from vedette_schema.actions import Order
from vedette_schema.approvals import Verdict
from vedette_schema.events import Event
from vedette_schema.feeds import Family
from vedette_schema.wire import (
    Confidence,
    Count,
    FreeText,
    Name,
    Object,
    Percent,
    Severity,
    Timestamp,
    Wire,
    org_id_field,
)

SummaryPeriod = Literal["1h", "6h", "24h", "7d", "30d"]
AgentStatus = Literal["online", "stale", "offline"]
MAX_ADDRESSES = 1000
Addresses = Annotated[list[str], Meta(max_length=MAX_ADDRESSES)]


class Whoami(Wire, kw_only=True):
    id: str
    name: str
    role: Role
    org_id: str = field(name="org_id")


class Registration(Wire):
    hostname: Name
    os: Name
    version: Name
    ip: str | None = None
    org_id: Name | None = org_id_field()
    tags: list[Name] = []


class RuleCount(Wire):
    """How many of a family's rules an agent runs, and how many it does not, by the reason."""

    loaded: Count = 0
    skipped: Annotated[dict[str, Count], Meta(max_length=50)] = {}


class Capabilities(Wire):
    """`detects` are the types of event that the agent can report with what it watches now.

    `actions` are those that its host allows. With `conditions` it evaluates custom rules.
    """

    detects: Annotated[list[Name], Meta(max_length=100)] = []
    actions: Annotated[list[Name], Meta(max_length=20)] = []
    conditions: bool = False
    logs: Annotated[list[FreeText], Meta(max_length=100)] = []
    rules: dict[Family, RuleCount] = {}


class Agent(Wire, kw_only=True):
    """`enforcing` and `watching` are null for an agent that has not said.

    `origin` is the agent from whose machine this one was copied.
    """

    id: str
    org_id: str = field(name="org_id")
    hostname: str
    os: str
    version: str
    ip: str
    tags: list[str]
    status: AgentStatus
    last_heartbeat: Timestamp | None
    registered_at: Timestamp
    enforcing: bool | None = None
    watching: bool | None = None
    origin: str | None = None

    @property
    def reporter(self) -> str:
        """Clones count as one agent, or a stolen key could fake many agreeing reporters."""
        return self.origin or self.id


class Registered(Agent, kw_only=True):
    agent_key: str | None
    heartbeat_interval: float


class AgentDetail(Agent, kw_only=True):
    """`recentThreats` covers 24 hours. The policy version is as confirmed, else as fetched."""

    cpu: float | None
    memory: float | None
    uptime: float | None
    recent_threats: int
    active_policy_version: str | None
    policy_error: str | None
    bundle_version: str | None
    enforcement_error: str | None = None
    watch_error: str | None = None
    problems: list[str] = []
    addresses: list[str] = []
    never_block: list[str] = []
    vouches: bool = True
    capabilities: Capabilities | None = None


class Retagging(Wire):
    tags: list[Name]


class HostState(Wire, kw_only=True):
    """What an agent says of its host. It replaces all that the agent said before.

    `run` counts the agent's starts, and `instance` is random for each. `beat` counts a run's
    heartbeats, and `nonce` is random for each. They show when two machines share an identity.
    """

    hostname: Name | None = None
    run: Count = 0
    instance: Name | None = None
    beat: Count = 0
    nonce: Name | None = None
    addresses: Addresses = []
    never_block: Addresses = []
    vouches: bool = True
    enforcing: bool | None = None
    enforcement_error: FreeText | None = None
    watching: bool | None = None
    watch_error: FreeText | None = None
    problems: Annotated[list[FreeText], Meta(max_length=20)] = []
    capabilities: Capabilities | None = None


class Heartbeat(Wire):
    """`policyVersion`, `policyError` and `bundleVersion` say what the agent really runs."""

    uptime: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    cpu: Percent | None = None
    memory: Percent | None = None
    version: Name | None = None
    policy_version: Name | None = None
    policy_error: FreeText | None = None
    bundle_version: Name | None = None
    host: HostState | None = None


class Pulse(Wire):
    """The answer to a heartbeat."""

    id: str
    status: AgentStatus
    last_heartbeat: Timestamp
    pending_policies: int
    heartbeat_interval: float
    bundle_version: str
    approvals: list[Verdict] = []
    orders: list[Order] = []


class AgentEvent(Wire):
    type: Name
    severity: Severity
    details: Object
    timestamp: Timestamp | None = None
    sigma_rule_id: Name | None = None
    confidence: Confidence | None = None
    event_id: Name | None = None


class EventBatch(Wire):
    events: list[AgentEvent]


class Received(Wire):
    received: int
    event_ids: list[str]
    warnings: list[str] = []


class ThreatEvent(Wire, kw_only=True):
    id: str
    org_id: str = field(name="org_id")
    agent_id: str
    hostname: str
    type: str
    severity: Severity
    confidence: float | None
    details: Object
    timestamp: Timestamp
    received_at: Timestamp
    sigma_rule_id: str | None


class ThreatFeed(Wire):
    events: list[ThreatEvent]
    next_cursor: str
    has_more: bool


class TopAgent(Wire):
    agent_id: str
    hostname: str
    count: int


class TopAddress(Wire):
    ip: str
    count: int


class ThreatSummary(Wire, kw_only=True):
    period: SummaryPeriod
    total: int
    by_severity: dict[str, int]
    by_type: dict[str, int]
    top_agents: list[TopAgent]
    top_source_ips: list[TopAddress]


class Connected(Event):
    NAME = "connected"
    message: str
    last_event_id: str  # where to resume if no event comes before the stream is cut


class Resync(Event):
    NAME = "resync"
    message: str


class AgentOnline(Event):
    NAME = "agent_online"
    agent_id: str
    hostname: str
    ip: str


class ThreatsReported(Event):
    NAME = "threats_reported"
    agent_id: str
    hostname: str
    count: int
    max_severity: Severity


class SuspiciousSignIn(Event):
    """The last four are null if they would reveal a marked entry."""

    NAME = "suspicious_sign_in"
    agent_id: str
    hostname: str
    source_ip: str | None = None
    user: str | None = None
    service: str | None = None
    cause: str | None = None


class AgentOffline(Event):
    NAME = "agent_offline"
    agent_id: str
    hostname: str
    last_seen: Timestamp


class AgentRetagged(Event):
    NAME = "agent_retagged"
    agent_id: str
    hostname: str
    tags: list[str]


class AgentRestarted(Event):
    NAME = "agent_restarted"
    agent_id: str
    hostname: str


class CampaignMatch(Event):
    NAME = "campaign_match"
    agent_id: str
    hostname: str
    value: str
    campaign_id: str
    campaign_name: str


class BundleUpdated(Event, omit_defaults=True):
    """Each agent waits a random part of `spreadSeconds` before it fetches the update."""

    NAME = "bundle_updated"
    version: str
    spread_seconds: float = 30


class MarkedBundleUpdated(BundleUpdated):
    """The stream shows it as `bundle_updated`, inside the organisation alone."""

    NAME = "marked_bundle_updated"

"""Fleet's requests, answers and stream events."""

from typing import Annotated, Literal

from msgspec import Meta, field

from vedette_schema.events import Event
from vedette_schema.wire import (
    Confidence,
    Name,
    Object,
    Percent,
    Severity,
    Timestamp,
    Wire,
    org_id_field,
)

AgentStatus = Literal["online", "stale", "offline"]


class Registration(Wire):
    hostname: Name
    os: Name
    version: Name
    ip: str | None = None
    org_id: Name | None = org_id_field()
    tags: list[Name] = []


class Agent(Wire, kw_only=True):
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


class Registered(Agent, kw_only=True):
    agent_key: str | None
    heartbeat_interval: float


class Heartbeat(Wire):
    uptime: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    cpu: Percent | None = None
    memory: Percent | None = None
    version: Name | None = None


class Pulse(Wire):
    """The answer to a heartbeat."""

    id: str
    status: AgentStatus
    last_heartbeat: Timestamp
    pending_policies: int
    heartbeat_interval: float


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

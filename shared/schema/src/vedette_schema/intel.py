"""Intel's requests and answers about indicators."""

from typing import Annotated, Literal, get_args

from msgspec import UNSET, Meta, UnsetType, field

from vedette_schema.access import Trust
from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import Confidence, FreeText, Name, Note, Object, Severity, Timestamp, Wire

Category = Literal["malware", "botnet", "phishing", "bruteforce", "scanner", "exploit", "c2"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Status = Literal["active", "expired", "whitelisted"]
ImportFormat = Literal[
    "list", "hosts", "adblock", "rpz", "csv", "json", "jsonl", "stix", "misp", "text"
]
Relation = Literal["dropped", "dropped_by", "contacted", "contacted_by", "hosted_on", "hosts"]


class Threat(Wire):
    type: IndicatorType
    value: str
    source: Name
    category: Category | None = None
    severity: Severity | None = None
    confidence: Confidence | None = None
    metadata: Object | None = None
    timestamp: Timestamp | None = None


class ThreatBatch(Wire):
    threats: Annotated[list[Threat], Meta(max_length=100)]


class Submitted(Wire):
    received: int
    new: int
    updated: int
    ioc_ids: list[str]
    warnings: list[str]


class Interaction(Wire):
    action: FreeText
    timestamp: Timestamp | None = None
    data: Object = {}


class TriedCredential(Wire):
    username: FreeText = ""
    password: FreeText = ""


class TrapReport(Wire):
    """One attacker's visit. It counts from its receipt, unless `timestamp` dates it."""

    trap_id: Name
    attacker_ip: str
    honeypot_type: Literal["ssh", "http", "ftp", "smtp", "custom"]
    interactions: list[Interaction]
    credentials: list[TriedCredential] = []
    payloads: list[str] = []
    timestamp: Timestamp | None = None


class TrapResult(Wire):
    ioc_id: str
    reputation_delta: int
    campaign_match: str | None
    warnings: list[str]


class NewSighting(Wire):
    value: str
    source: Name
    context: Object | None = None
    timestamp: Timestamp | None = None


class Sighted(Wire):
    sighting_id: str
    ioc_value: str
    total_sightings: int
    reputation_change: int
    warnings: list[str]


class Sighting(Wire):
    """Another organisation's sighting has an empty `context` and no `reporter`."""

    id: str
    value: str
    source: str
    reporter: str | None
    context: Object
    timestamp: Timestamp


class Ioc(Wire, kw_only=True):
    id: str
    value: str
    type: IndicatorType
    reputation: int
    status: Status
    listed: bool
    category: Category | None
    categories: list[Category]
    source: str
    sightings: int
    first_seen: Timestamp
    last_seen: Timestamp
    metadata: Object
    whitelist_reason: str | None


class RelatedIoc(Wire):
    value: str
    type: IndicatorType
    relation: Relation


class WeighedEvidence(Wire, kw_only=True):
    """Only the reporter's own organisation, and operators, see who it is."""

    reporter: str | None
    org_id: str | None = field(name="org_id")
    trust: Trust
    source: str
    weight: float
    last_report: Timestamp


class Explanation(Wire, kw_only=True):
    """`evidence` holds the 100 strongest pieces, out of `reporters`."""

    summary: str
    evidence: list[WeighedEvidence]
    reporters: int
    vouched_weight: float
    community_weight: float
    protected_by: str | None
    pinned: bool
    listed_until: Timestamp | None
    expires_at: Timestamp | None


class Lookup(Wire, kw_only=True):
    """What is known of a value. The optional fields are left out when nothing is stored."""

    value: str
    type: IndicatorType
    reputation: int
    status: Literal[Status, "unknown"]
    listed: bool
    sightings: int
    covered_by: str | None
    whitelist_reason: str | None
    message: str | UnsetType = UNSET
    id: str | UnsetType = UNSET
    category: Category | UnsetType | None = UNSET
    categories: list[Category] | UnsetType = UNSET
    source: str | UnsetType = UNSET
    sources: list[str] | UnsetType = UNSET
    first_seen: Timestamp | UnsetType = UNSET
    last_seen: Timestamp | UnsetType = UNSET
    metadata: Object | UnsetType = UNSET
    campaigns: list[str] | UnsetType = UNSET
    related_iocs: list[RelatedIoc] | UnsetType = UNSET
    explanation: Explanation | UnsetType = UNSET


class LookupBatch(Wire):
    values: Annotated[list[str], Meta(max_length=1000)]


class NewOverride(Wire):
    """An allowlist entry or a pin."""

    value: str
    reason: Annotated[Note, Meta(min_length=1)]
    expires_at: Timestamp | None = None


class Override(Wire, kw_only=True):
    id: str
    value: str
    type: IndicatorType
    reason: str
    org_id: str = field(name="org_id")
    created_by: str
    created_at: Timestamp
    expires_at: Timestamp | None


class CreatedOverride(Override, kw_only=True):
    affected: int
    warnings: list[str]


class Retraction(Wire):
    reason: Annotated[Note, Meta(min_length=1)]
    value: str | None = None
    reporter: Name | None = None


class Retracted(Wire):
    evidence: int
    indicators: int
    delisted: int
    warnings: list[str]


class NewCommunityKey(Wire):
    name: Name = "community"


class CommunityKey(Wire):
    id: str
    key: str
    role: Literal["reporter"]
    trust: Literal["community"]


class ImportOptions(Wire):
    """`category`, `severity`, `confidence` and `campaign` win over what the file says."""

    source: Name = "import"
    category: Category | None = None
    severity: Severity | None = None
    confidence: Confidence | None = None
    campaign: Name | None = None
    format: ImportFormat | None = None
    historic: bool = False


class Problem(Wire):
    line: int
    cause: str


class ImportResult(Wire):
    format: str
    received: int
    new: int
    updated: int
    by_type: dict[str, int]
    protected: int
    skipped: int
    problems: list[Problem]
    warnings: list[str] = []

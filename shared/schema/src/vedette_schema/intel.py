"""Intel's requests and answers about indicators."""

from typing import Annotated, Literal, get_args

from msgspec import UNSET, Meta, UnsetType

from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import Confidence, Name, Object, Severity, Timestamp, Wire

Category = Literal["malware", "botnet", "phishing", "bruteforce", "scanner", "exploit", "c2"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Status = Literal["active", "expired", "whitelisted"]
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

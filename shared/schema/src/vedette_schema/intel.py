"""Intel's requests and answers about indicators."""

from typing import Annotated, Literal, get_args

from msgspec import UNSET, Meta, UnsetType, field

from vedette_schema.access import Trust
from vedette_schema.indicators import IndicatorType
from vedette_schema.markings import GivenTlp, Tlp
from vedette_schema.wire import Confidence, FreeText, Name, Note, Object, Severity, Timestamp, Wire

Category = Literal["malware", "botnet", "phishing", "bruteforce", "scanner", "exploit", "c2"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
MAX_PASTED_CHARACTERS = 100_000
Status = Literal["active", "expired", "whitelisted"]
ImportFormat = Literal[
    "list", "hosts", "adblock", "rpz", "csv", "json", "jsonl", "stix", "misp", "text"
]
DateOrder = Literal["day-first", "month-first"]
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
    tlp: GivenTlp | None = None


class ThreatBatch(Wire):
    """The stricter of its `tlp` and a threat's own holds."""

    threats: Annotated[list[Threat], Meta(max_length=100)]
    tlp: GivenTlp | None = None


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


SightingType = Literal["sighting", "false-positive"]


class NewSighting(Wire):
    value: str
    source: Name
    context: Object | None = None
    timestamp: Timestamp | None = None
    tlp: GivenTlp | None = None
    type: SightingType = "sighting"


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
    type: SightingType = "sighting"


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
    tlp: Tlp = "clear"
    covered_by: str | None = None


class RelatedIoc(Wire):
    value: str
    type: IndicatorType
    relation: Relation


class Origin(Wire):
    """The import or subscription that brought a piece of evidence."""

    kind: Literal["import", "subscription"]
    id: str
    name: str


class WeighedEvidence(Wire, kw_only=True):
    """Only the reporter's own organisation, and operators, see who it is and its `origin`."""

    reporter: str | None
    org_id: str | None = field(name="org_id")
    trust: Trust
    source: str
    weight: float
    last_report: Timestamp
    tlp: Tlp = "clear"
    origin: Origin | None = None


class FalsePositive(Wire, kw_only=True):
    """A reporter's latest sighting of that type. Who it is shows as in `evidence`."""

    reporter: str | None
    org_id: str | None = field(name="org_id")
    trust: Trust
    source: str
    timestamp: Timestamp
    tlp: Tlp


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
    false_positives: list[FalsePositive] = []


class ImportedContext(Wire, kw_only=True):
    """What one import or subscription says of `value`: the one looked up, or its cover.

    Only its own organisation's viewers and above get `origin` and `comments`.
    """

    value: str
    source: str
    origin: Origin | None
    tlp: Tlp
    malware: list[str] = []
    actors: list[str] = []
    reports: list[str] = []
    tags: list[str] = []
    comments: list[str] = []
    references: list[str] = []


AnnotationKind = Literal["tag", "note"]


class NewAnnotations(Wire):
    """Tags, a note, or both. They are marked at least as strictly as the value is known."""

    value: str
    tags: Annotated[list[Name], Meta(max_length=50)] = []
    note: Note | None = None
    tlp: GivenTlp | None = None


class Annotation(Wire, kw_only=True):
    """An analyst's tag or note. No other organisation sees it."""

    id: str
    value: str
    kind: AnnotationKind
    text: str
    tlp: Tlp
    created_by: str
    created_at: Timestamp


class Lookup(Wire, kw_only=True):
    """What is known of a value. The optional fields are left out when nothing is stored.

    `contextTruncated` says that there is more `context`, or more `annotations`, than fitted.
    """

    value: str
    type: IndicatorType
    reputation: int
    status: Literal[Status, "unknown"]
    listed: bool
    sightings: int
    covered_by: str | None
    whitelist_reason: str | None
    message: str | UnsetType = UNSET
    tlp: Tlp | UnsetType = UNSET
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
    context: list[ImportedContext] | UnsetType = UNSET
    annotations: list[Annotation] | UnsetType = UNSET
    context_truncated: bool | UnsetType = UNSET


class LookupBatch(Wire):
    values: Annotated[list[str], Meta(max_length=1000)]


class PastedText(Wire):
    text: Annotated[str, Meta(max_length=MAX_PASTED_CHARACTERS)]


class NewOverride(Wire):
    """An allowlist entry or a pin."""

    value: str
    reason: Annotated[Note, Meta(min_length=1)]
    expires_at: Timestamp | None = None


class NewAllowlistEntry(NewOverride):
    """A public suffix, or a range wider than /16 (in IPv6, /32), needs `confirm`.

    A value that you know only through marked evidence needs `disclose`.
    """

    confirm: bool = False
    disclose: bool = False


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


class Retraction(Wire, forbid_unknown_fields=True):
    """With `purge`, a reporter's sightings and their share of the charts go too."""

    reason: Annotated[Note, Meta(min_length=1)]
    value: str | None = None
    reporter: Name | None = None
    source: Name | None = None
    purge: bool = False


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
    """`category`, `severity`, `confidence` and `campaign` win over what the file says.

    `tlp` never loosens a marking that the file states. `dates` settles how to read 04/03/2026.
    """

    source: Name = "import"
    category: Category | None = None
    severity: Severity | None = None
    confidence: Confidence | None = None
    campaign: Name | None = None
    format: ImportFormat | None = None
    historic: bool = True
    tlp: GivenTlp | None = None
    dates: DateOrder | None = None


class Problem(Wire):
    line: int
    cause: str


class SampleEntry(Wire):
    """`listed` is whether the file is enough to list the value."""

    type: IndicatorType
    value: str
    listed: bool


class ImportResult(Wire):
    """`received` counts each value once. `id` is null for a dry run.

    Of those received, `tooOld` are not listed for their dates or status. `noted` are kept only as
    context, and `withdrawn` counts the entries that their publisher has taken back.

    Only a dry run has a `sample`, of the first 100 distinct values. `fields` names the columns or
    JSON fields that they were read from.
    """

    format: str
    received: int
    new: int
    updated: int
    by_type: dict[str, int]
    protected: int
    skipped: int
    problems: list[Problem]
    warnings: list[str] = []
    id: str | None = None
    too_old: int = 0
    noted: int = 0
    withdrawn: int = 0
    sample: list[SampleEntry] = []
    fields: list[str] = []


class Import(Wire, kw_only=True):
    """`tlp` is the strictest marking in it. `values` counts those that it says anything of.

    `progress` is the percentage of a long file that is stored so far, and null between runs.
    """

    id: str
    org_id: str = field(name="org_id")
    name: str
    source: str
    tlp: Tlp
    reporter: str
    created_by: str
    created_at: Timestamp
    updated_at: Timestamp
    values: int
    new: int
    progress: int | None = None


class ImportDetail(Import, kw_only=True):
    """What undoing it would take off the lists: how many, and the first 100."""

    would_delist: int
    would_delist_sample: list[str]


class Undone(Wire):
    """`relisted` are those that only this import had withdrawn."""

    indicators: int
    delisted: int
    relisted: int

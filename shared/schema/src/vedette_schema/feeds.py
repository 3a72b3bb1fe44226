"""The change feed, detection rules, and the updates that agents fetch."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, field

from vedette_schema.intel import Category
from vedette_schema.markings import Tlp
from vedette_schema.wire import Name, Object, Timestamp, Wire

FeedType = Literal["ip", "domain", "hash", "url"]
Family = Literal["atr", "sigma", "yara"]
FAMILIES: tuple[Family, ...] = get_args(Family)


class FeedIoc(Wire, kw_only=True):
    """Of a range with protected parts, block only the `pieces`."""

    value: str
    type: FeedType
    reputation: int
    listed: bool
    pieces: list[str] | None
    category: Category | None
    sightings: int
    first_seen: Timestamp
    last_seen: Timestamp
    metadata: Object
    tlp: Tlp = "clear"


class Removal(Wire):
    value: str
    type: FeedType
    reason: Literal["expired", "whitelisted", "retracted"]


class FeedPage(Wire):
    generated_at: Timestamp
    count: int
    iocs: list[FeedIoc]
    removed: list[Removal]
    next_cursor: str
    has_more: bool


class ListException(Wire):
    """A protected value under a listed one. `withSubdomains` if all below it is protected too.

    The allowlist is private, so `value` is a digest: `ioc_` and its 12-byte BLAKE2b in hex.
    """

    value: str
    with_subdomains: bool


class RuleText(Wire):
    name: Name
    content: Annotated[str, Meta(min_length=1)]


class RuleSummary(Wire, kw_only=True):
    family: Family
    id: str
    name: str
    sha256: str
    updated_at: Timestamp


class StoredRule(RuleSummary, kw_only=True):
    content: str


class RuleFile(Wire):
    id: str
    name: str
    content: str


class FamilyUpdate(Wire):
    added: int
    updated: int
    removed: int
    files: list[RuleFile]
    removed_ids: list[str]


class Blocklists(Wire):
    ip_blocklist: list[str]
    domain_blocklist: list[str]
    hash_blocklist: list[str]


class AgentConfig(Wire):
    heartbeat_interval: float
    log_level: str


class Spared(Wire):
    """What a host's own rules spare, besides the allowlist.

    They never block `protected` networks or what the organisation's `hosts` have or spare. A
    `known` address needs ten times a rule's threshold.
    """

    protected: list[str] = []
    hosts: list[str] = []
    known: list[str] = []


class AgentUpdate(Wire):
    """With `full`, replace all that you hold. Otherwise add `iocs` and drop `removedIocs`.

    The fields from `staleSince` on are fleet's. `ends` says when addresses in `iocs` leave the
    list, and `unblocked` when a person ended all blocks of an address.
    """

    version: str
    full: bool
    rules: dict[Family, FamilyUpdate]
    iocs: Blocklists
    removed_iocs: Blocklists
    config: AgentConfig
    stale_since: Timestamp | None = None  # set by a fleet that has lost touch with intel
    allowlist: list[str] = []  # on fleet: all that the organisation never wants blocked
    ends: dict[str, Timestamp] = {}
    unblocked: dict[str, Timestamp] = {}
    spared: Spared = field(default_factory=Spared)
    removed_spared: Spared = field(default_factory=Spared)

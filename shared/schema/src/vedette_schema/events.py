"""The rows of a service's log, and the domain events that other services follow."""

import builtins
from typing import ClassVar, Literal, Self

import msgspec

from vedette_schema.access import Credential, Organisation, Trust
from vedette_schema.feeds import Family
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category, Override
from vedette_schema.markings import FeedTlp
from vedette_schema.wire import EPOCH, Severity, Timestamp, Wire, decode, encode

ServiceName = Literal["intel", "fleet", "account"]
MAX_CHANGES = 100


class Event(Wire):
    NAME: ClassVar[str]


class Audience(Wire):
    """Who may see an event on fleet's stream. No organisation means every one."""

    org_id: str | None
    agents: bool = False
    agent_id: str | None = None
    tags: tuple[str, ...] = ()


class Encoded(Wire):
    """An event that is decoded only by those who know its type."""

    type: str
    body: msgspec.Raw

    @classmethod
    def of(cls, event: Event) -> "Encoded":
        return Encoded(event.NAME, msgspec.Raw(encode(event)))

    def read(self, *kinds: builtins.type[Event]) -> Event | None:
        return next((decode(self.body, kind) for kind in kinds if self.type == kind.NAME), None)


class Position(Wire):
    """A place in a log. A restore can reuse a `seq`, so `id` shows that it is the same row."""

    seq: int
    id: str
    at: Timestamp

    @classmethod
    def start(cls) -> Self:
        return cls(0, "", EPOCH)


class Entry(Encoded):
    seq: int
    id: str
    prev: str
    at: Timestamp
    audience: Audience | None = None

    @property
    def position(self) -> Position:
        return Position(self.seq, self.id, self.at)

    def follows(self, position: Position) -> bool:
        return self.seq == position.seq + 1 and self.prev == position.id


class Question(Wire):
    """What a follower asks an owner: the entries after a position, or a snapshot's next page.

    With `notice` it only tells the owner something that is too fleeting for a log.
    """

    after: Position
    snapshot: str | None = None
    notice: Encoded | None = None


class Answer(Wire):
    """With `known` false, the follower needs a snapshot.

    It then goes on from `head`, or from `resume` to get every entry newer than its last.
    """

    head: Position | None = None
    known: bool = True
    entries: list[Entry] = []
    resume: Position | None = None
    events: list[Encoded] = []
    next_page: str | None = None


class CredentialsGranted(Event):
    NAME = "credentials_granted"
    credentials: list[Credential]


class CredentialsRevoked(Event):
    NAME = "credentials_revoked"
    ids: list[str]


class SessionsUsed(Event):
    """A notice to account: when a service last saw each of these sessions."""

    NAME = "sessions_used"
    times: dict[str, Timestamp]


class OrganisationsChanged(Event):
    NAME = "organisations_changed"
    organisations: list[Organisation]


class AgentReport(Wire):
    """All that intel learns of an agent's event."""

    type: IndicatorType
    value: str
    severity: Severity
    timestamp: Timestamp
    confidence: float | None = None
    category: Category | None = None
    technique: str | None = None
    weightless: bool = False


class ReportsShared(Event):
    NAME = "reports_shared"
    agent_id: str
    org_id: str
    trust: Trust
    reports: list[AgentReport]


class WithdrawalRequested(Event):
    """An organisation takes back what its agents reported of an address."""

    NAME = "withdrawal_requested"
    org_id: str
    value: str
    at: Timestamp


class EvidenceWithdrawn(Event):
    """Intel's answer, which follows the delisting. `sources` are those of the evidence left."""

    NAME = "evidence_withdrawn"
    org_id: str
    value: str
    at: Timestamp
    evidence: int
    sources: list[str]


class AllowlistChanged(Event):
    """`ended` has only entries removed early. Followers expire the others by `expiresAt`."""

    NAME = "allowlist_changed"
    entries: list[Override] = []
    ended: list[Override] = []


class AgentState(Wire):
    id: str
    org_id: str
    removed: bool = False


class AgentsChanged(Event):
    NAME = "agents_changed"
    agents: list[AgentState]


class OrganisationErased(Event):
    """Fleet is erasing its data, so intel deletes its tags, notes and imported context."""

    NAME = "organisation_erased"
    org_id: str


class IndicatorChange(Wire, omit_defaults=True, gc=False):
    """An indicator changed in a way that feeds show."""

    id: str
    type: IndicatorType
    value: str
    listed: bool = False
    relisted: bool = False  # `listed` or `pieces` is new with this change
    recut: bool = False  # the range was or is served in pieces, so a delta is not enough
    pieces: list[str] | None = None  # what is served of a range that has protected parts
    historic: bool = False  # it has just been imported, too old to list


class IndicatorsChanged(Event):
    NAME = "indicators_changed"
    changes: list[IndicatorChange]


class MarkedChanged(Event):
    """Changes that only one organisation sees, in its readers who may see up to `ceiling`.

    `listed` is by its marked evidence. A value that the shared lists have is listed regardless.
    """

    NAME = "marked_changed"
    org_id: str
    ceiling: FeedTlp
    changes: list[IndicatorChange]


class RuleChanged(Event):
    """A rule was saved, or was deleted if it has no content."""

    NAME = "rule_changed"
    family: Family
    id: str
    name: str
    content: str | None
    added: bool = False


class CampaignState(Wire):
    id: str
    name: str
    last_activity: Timestamp


class CampaignsChanged(Event):
    NAME = "campaigns_changed"
    campaigns: list[CampaignState]


class CampaignEnded(Event):
    """Its members went to `merged_into`, or it was dissolved."""

    NAME = "campaign_ended"
    id: str
    merged_into: str | None


class Membership(Wire, gc=False):
    campaign_id: str
    indicator_id: str


class MembersChanged(Event):
    NAME = "members_changed"
    joined: list[Membership] = []
    left: list[Membership] = []

"""The stored state of an indicator, and how its status and listing follow from it."""

from functools import lru_cache
from typing import Literal

import msgspec

from vedette_intel.model import reputation
from vedette_intel.model.reputation import Level
from vedette_schema.access import Trust
from vedette_schema.indicators import Indicator, IndicatorType, indicator_id
from vedette_schema.intel import Category, Status
from vedette_schema.wire import Object, Timestamp

_NEVER = 1e11  # seconds; past the year 5000


@lru_cache(maxsize=256)  # the indicators of a batch share a few times
def moment(seconds: float) -> Timestamp | None:
    """The time, or None for one so distant that it means never."""
    return Timestamp.of(seconds) if seconds < _NEVER else None


class Record(msgspec.Struct, kw_only=True, gc=False, omit_defaults=True):
    id: str
    type: IndicatorType
    value: str
    net: str | None = None  # the value, if it is a range, for PostgreSQL's network operators
    sources: list[str]
    categories: dict[Category, int]
    metadata: Object
    sightings: int
    first_seen: Timestamp
    last_seen: Timestamp
    updated_at: Timestamp
    expires_at: Timestamp | None
    review_at: Timestamp | None = None
    vouched: Level = None  # the evidence of trusted reporters and sensors
    sighted: Level = None  # the part of `vouched` that sightings gave
    community: Level = None
    corroborated: bool  # someone other than the community has reported it
    protection: str | None = None
    pieces: list[str] | None = None  # what is served of a range with protected parts
    pinned: bool
    # An indicator whose evidence was all undone keeps its row, as `unknown`, so that the feeds can
    # still announce its removal.
    status: Status | Literal["unknown"]
    listed: bool
    claimed: bool = False  # it has claims, and its direct reports' record is kept in `bases`
    ends_at: Timestamp | None = None  # when the first of those claims ends
    tlp: int = 0  # the rank of its strictest marking

    @classmethod
    def new(cls, indicator: Indicator, at: Timestamp) -> "Record":
        """A record with no evidence yet, which is therefore expired."""
        return cls(
            id=indicator_id(indicator.value),
            type=indicator.type,
            value=indicator.value,
            net=indicator.value if indicator.is_range else None,
            sources=[],
            categories={},
            metadata={},
            sightings=0,
            first_seen=at,
            last_seen=at,
            updated_at=at,
            expires_at=at,
            corroborated=False,
            pinned=False,
            status="expired",
            listed=False,
        )

    @property
    def indicator(self) -> Indicator:
        return Indicator(self.type, self.value)

    @property
    def is_known(self) -> bool:
        return bool(self.sources)

    @property
    def in_feed(self) -> bool:
        """Whether the change feed carries it while it is active."""
        return self.corroborated or self.pinned

    @property
    def category(self) -> Category | None:
        return min(self.categories, key=lambda c: (-self.categories[c], c), default=None)

    def reputation_at(self, now: Timestamp) -> int:
        if self.pinned:
            return 0
        return reputation.reputation(self.vouched, self.community, now.timestamp(), self.type)

    def listed_at(self, now: Timestamp) -> bool:
        """Whether it is listed now. The stored flag stays set until the expiry job has run."""
        return self.listed and self.scores_for_listing(now)

    def scores_for_listing(self, now: Timestamp) -> bool:
        return self.status_at(now) == "active" and self.reputation_at(now) <= reputation.LISTED

    def status_at(self, now: Timestamp) -> Status:
        if self.protection:
            return "whitelisted"
        lapsed = self.expires_at is not None and self.expires_at <= now
        return "expired" if lapsed and not self.pinned else "active"

    def settle(self, now: Timestamp) -> None:
        """Update `status` and `listed`, and set `review_at` to when time will next change them."""
        self.status = self.status_at(now) if self.sources else "unknown"
        reported = self.vouched if self.sighted is None else self._limit_sightings(now)
        # A CVE names a flaw, which nobody can block.
        self.listed = self.is_known and self.type != "cve" and self.scores_for_listing(now)
        self.review_at = self.expires_at if self.status == "active" and not self.pinned else None
        if self.listed and not self.pinned and reported is not None:
            fades = moment(reputation.listed_until(reported, self.type) + 0.002)
            if fades and (self.review_at is None or fades < self.review_at):
                self.review_at = fades
        if self.ends_at and (self.review_at is None or self.ends_at < self.review_at):
            self.review_at = self.ends_at

    def _limit_sightings(self, now: Timestamp) -> Level:
        """Cap the sightings' weight so that they cannot list the value. Return the reports' level.

        A SIEM reports sightings of whatever is listed. If those counted, a listing would keep
        itself alive for ever.
        """
        reported = reputation.minus(self.vouched, self.sighted)
        if reputation.reputation(reported, None, now.timestamp(), self.type) > reputation.LISTED:
            seen = min(self.last_seen, now).timestamp()
            most = reputation.level(reputation.ALMOST_LISTED, seen, self.type)
            self.vouched = reputation.larger(reported, reputation.smaller(self.vouched, most))
            self.sighted = reputation.minus(self.vouched, reported)
        return reported

    def lead_with(self, source: str) -> None:
        """Move a source to the front. The API shows the first one as `source`."""
        self.sources = [source, *(each for each in self.sources if each != source)]


class Evidence(msgspec.Struct, gc=False, omit_defaults=True):
    """One reporter's weight on an indicator, with the categories and campaigns that it gave."""

    indicator_id: str
    reporter: str
    org_id: str
    trust: Trust
    level: Level
    source: str
    at: Timestamp
    categories: list[Category] | None = None
    campaigns: list[str] | None = None
    sighted: Level = None  # the weight of its sightings, which `level` leaves out

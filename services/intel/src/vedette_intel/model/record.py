"""What is stored of an indicator, and the standing that follows from it."""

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


@lru_cache(maxsize=256)  # the indicators of a batch share a few
def moment(seconds: float) -> Timestamp | None:
    return Timestamp.of(seconds) if seconds < _NEVER else None


class Record(msgspec.Struct, kw_only=True, gc=False, omit_defaults=True):
    id: str
    type: IndicatorType
    value: str
    net: str | None = None  # the value again, if it is a range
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
    # One of which all was undone stays as `unknown`, so that its removal can still be served.
    status: Status | Literal["unknown"]
    listed: bool
    claimed: bool = False  # it is derived from its base and its claims
    ends_at: Timestamp | None = None  # when one of those claims runs out
    tlp: int = 0  # the rank of its strictest marking

    @classmethod
    def new(cls, indicator: Indicator, at: Timestamp) -> "Record":
        """One with no evidence yet, which is therefore expired."""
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
        """What `settle` decided, unless the listing has ended and the sweep is yet to come."""
        return self.listed and self.scores_for_listing(now)

    def scores_for_listing(self, now: Timestamp) -> bool:
        return self.status_at(now) == "active" and self.reputation_at(now) <= reputation.LISTED

    def status_at(self, now: Timestamp) -> Status:
        if self.protection:
            return "whitelisted"
        lapsed = self.expires_at is not None and self.expires_at <= now
        return "expired" if lapsed and not self.pinned else "active"

    def settle(self, now: Timestamp) -> None:
        """Bring the standing up to date, and note when time alone will next change it."""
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
        """Keep the score above the line unless reports alone list the value. Gives their level.

        A SIEM sights what is listed, so sightings that counted would keep their own cause alive.
        """
        reported = reputation.minus(self.vouched, self.sighted)
        if reputation.reputation(reported, None, now.timestamp(), self.type) > reputation.LISTED:
            seen = min(self.last_seen, now).timestamp()
            most = reputation.level(reputation.ALMOST_LISTED, seen, self.type)
            self.vouched = reputation.larger(reported, reputation.smaller(self.vouched, most))
            self.sighted = reputation.minus(self.vouched, reported)
        return reported

    def lead_with(self, source: str) -> None:
        """Make this the first of the sources, which is the one that `source` shows."""
        self.sources = [source, *(each for each in self.sources if each != source)]


class Evidence(msgspec.Struct, gc=False, omit_defaults=True):
    """One reporter's weight on one indicator, and the claims that a retraction must undo."""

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

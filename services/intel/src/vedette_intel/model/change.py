"""How reports change an indicator. No I/O."""

from collections.abc import Sequence
from copy import copy
from functools import reduce

import msgspec

from vedette_intel.model import metadata, reputation
from vedette_intel.model.claim import Claim
from vedette_intel.model.record import Evidence, Record, moment
from vedette_intel.model.report import Report
from vedette_schema.wire import Timestamp

MAX_SOURCES = 200
_MAX_SOURCES_FOR_COMMUNITY = 20


# The category, country and techniques under which the statistics count a sighting.
Facets = tuple[str | None, str | None, tuple[str, ...]]


class Change(msgspec.Struct, gc=False):
    """An indicator before and after, with the evidence and sightings to store for it."""

    before: Record | None
    after: Record
    evidence: dict[str, Evidence] = {}
    sighted: list[Report] = []
    facets: Sequence[Facets] = ()  # for each of `sighted`
    claims_sighted: Sequence[Claim] = ()
    claims_unsighted: Sequence[Claim] = ()
    historic: bool = False  # it was imported too old to list

    @classmethod
    def to(cls, stored: Record) -> "Change":
        return cls(stored, copy(stored))

    @property
    def is_new(self) -> bool:
        return self.before is None or not self.before.is_known

    @property
    def delists(self) -> bool:
        return self.before is not None and self.before.listed and not self.after.listed

    def place_sightings(self) -> None:
        """Fix the facets of the new sightings.

        Call it before claims are applied: a claim can be undone, and the sightings must not stay
        counted under its category or country.
        """
        self.facets = [facets(report, self.after) for report in self.sighted]

    def reputation_change(self, now: Timestamp) -> int:
        before = self.before.reputation_at(now) if self.before else reputation.UNKNOWN
        return self.after.reputation_at(now) - before

    def absorb(self, report: Report, metadata_limit: int) -> None:
        """Merge one direct report into `after`."""
        record, earlier = self.after, self.evidence.get(report.reporter.id)
        stranger = report.reporter.trust == "community"
        is_first = not record.sightings
        if not stranger and not record.corroborated and (report.weight or is_first):
            # Drop the community's categories, metadata and dates: they must not reach the feeds on
            # the strength of a trusted report.
            record.corroborated, is_first = True, True
            record.categories, record.metadata = {}, {}
            record.lead_with(report.source)
            record.first_seen = record.last_seen = record.expires_at = report.at
        repeated = report.replaces and earlier is not None
        if not (stranger and record.in_feed):
            self._describe(report, repeated, metadata_limit)
            if report.weight or is_first:
                self._extend_life(report.at)
        most = _MAX_SOURCES_FOR_COMMUNITY if stranger else MAX_SOURCES
        if report.source not in record.sources and len(record.sources) < most:
            record.sources = [*record.sources, report.source]
        if not repeated:
            record.sightings += 1
            self.sighted.append(report)
        if report.weight or is_first:
            self._weigh(report, earlier)

    def _describe(self, report: Report, repeated: bool, limit: int) -> None:
        record, category = self.after, report.category
        record.first_seen = min(record.first_seen, report.at, report.first_seen or report.at)
        if category and not (repeated and category in record.categories):
            record.categories = record.categories | {
                category: record.categories.get(category, 0) + 1
            }
        newest = report.at >= record.last_seen
        record.last_seen = max(record.last_seen, report.at)
        record.metadata = metadata.merge(
            record.metadata, report.metadata, newest=newest, limit=limit
        )

    def _extend_life(self, at: Timestamp) -> None:
        record = self.after
        if record.expires_at is not None:
            ends = expiry(at, record)
            record.expires_at = ends and max(ends, record.expires_at)

    def _weigh(self, report: Report, earlier: Evidence | None) -> None:
        record, trust = self.after, report.reporter.trust
        cap, at = reputation.REPORTER_CAP[trust], report.at
        level, sighted = report.levels()
        if earlier and report.replaces:
            withdraw(record, earlier)
        elif earlier:
            at = max(at, earlier.at)
            level = reputation.plus(earlier.level, level)
            if reputation.weight(level, at.timestamp(), record.type) > cap:
                level = reputation.level(cap, at.timestamp(), record.type)
            if (earlier.trust, trust) == ("trusted", "sensor"):
                # The URLs and payloads in a trap report have only a sensor's trust. They must not
                # lower what the same key has reported with full trust.
                level, trust = reputation.larger(level, earlier.level), earlier.trust
            withdraw(record, earlier)
        reporter = report.reporter
        evidence = Evidence(
            record.id, reporter.id, reporter.org_id, trust, level, report.source, at
        )
        if earlier:
            evidence.categories, evidence.sighted = earlier.categories, earlier.sighted
            evidence.campaigns = None if report.replaces else earlier.campaigns
        if report.category:
            evidence.categories = list({*(evidence.categories or ()), report.category})
        if "campaign" in report.metadata and trust == "trusted":
            evidence.campaigns = list(
                {*(evidence.campaigns or ()), *metadata.campaigns(report.metadata)}
            )
        if sighted is not None:
            adding = sighted, report.at, record.type
            evidence.sighted = reputation.with_sighting(evidence.sighted, *adding)
            set_sighted(record, reputation.with_sighting(record.sighted, *adding))
        self.evidence[reporter.id] = evidence
        contribute(record, evidence)


def facets(report: Report, record: Record) -> Facets:
    """A sighting's facets: the report's, or the indicator's where the report gives none.

    A community report's own are ignored once the indicator is in the feeds.
    """
    heard = report.reporter.trust != "community" or not record.in_feed
    said = heard and metadata.techniques(report.metadata)
    return (
        (report.category if heard else None) or record.category,
        metadata.country(record.metadata),
        tuple(said or metadata.techniques(record.metadata)),
    )


def expiry(reported: Timestamp, record: Record) -> Timestamp | None:
    life = reputation.HALF_LIVES_TO_EXPIRY * reputation.HALF_LIFE[record.type]
    return moment(reported.timestamp() + life)


def set_sighted(record: Record, level: reputation.Level) -> None:
    record.vouched = reputation.plus(reputation.minus(record.vouched, record.sighted), level)
    record.sighted = level


def contribute(record: Record, evidence: Evidence) -> None:
    if evidence.trust == "community":
        record.community = reputation.plus(record.community, evidence.level)
    else:
        record.vouched = reputation.plus(record.vouched, evidence.level)


def withdraw(record: Record, evidence: Evidence) -> None:
    if evidence.trust == "community":
        record.community = reputation.minus(record.community, evidence.level)
    else:
        record.vouched = reputation.minus(record.vouched, evidence.level)


def rescore(record: Record, evidence: list[Evidence], now: Timestamp) -> None:
    """Score from scratch. With no evidence left, an indicator is expired."""
    held = record.sighted
    record.vouched = record.sighted = record.community = None
    for each in evidence:
        contribute(record, each)
    vouching = [each for each in evidence if each.trust != "community"]
    sighted = reduce(reputation.plus, (each.sighted for each in vouching), None)
    set_sighted(record, reputation.smaller(held, sighted))
    if record.corroborated and not vouching:
        record.metadata = {}
    record.corroborated = bool(vouching)
    claimed = {category for each in vouching or evidence for category in each.categories or ()}
    if record.pinned and not vouching:
        claimed.clear()
    record.categories = {category: record.categories.get(category, 1) for category in claimed}
    latest = max((each.at for each in vouching or evidence), default=None)
    record.expires_at = expiry(latest, record) if latest else now
    record.settle(now)


def arrived_too_old(change: Change, claims: list[Claim], now: Timestamp) -> bool:
    """Whether the value is unlisted, was in no feed before, and has a claim too old to list it."""
    after = change.after
    if after.listed or (change.before and change.before.in_feed):
        return False
    return any(each.is_too_old(after.type, now) for each in claims)

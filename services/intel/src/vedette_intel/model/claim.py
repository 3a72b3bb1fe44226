"""A claim: what one import, subscription or marked report says of one value. No I/O."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from vedette_intel.model import context, metadata, reputation
from vedette_intel.model.context import Context
from vedette_intel.model.record import Evidence
from vedette_intel.model.report import Report
from vedette_schema.access import Trust
from vedette_schema.indicators import Indicator, IndicatorType, indicator_id
from vedette_schema.intel import Category
from vedette_schema.wire import EPOCH, SEVERITIES, Object, Severity, Timestamp, narrow

Key = tuple[str, str, str, int]
REPORTS = "reports of "  # followed by a reporter's id, the origin of its marked reports


class Claim(msgspec.Struct, kw_only=True, gc=False):
    indicator_id: str
    origin: str  # the id of an import or a subscription, or REPORTS and a reporter's id
    object: str = ""  # the id of its STIX object or MISP attribute; `modified` is the version
    tlp: int
    org_id: str
    reporter: str
    trust: Trust
    source: str
    level: reputation.Level
    sighted: reputation.Level = None  # the weight of marked sightings, which `level` leaves out
    at: Timestamp
    first_seen: Timestamp
    until: Timestamp | None = None
    modified: Timestamp | None = None
    severity: Severity
    categories: list[Category]
    campaigns: list[str] | None
    metadata: Object
    # For the statistics: how many sightings the claim counts as, and their country and time.
    country: str | None = None
    sightings: int = 1
    seen_at: Timestamp
    added_at: Timestamp
    noted: bool = False  # the file gave the value only as context, so it has no weight
    retracted: bool = False
    superseded: bool = False
    # Set these three with `describe`.
    context: Context | None = None
    terms: list[str] | None = None
    words: str | None = None

    @classmethod
    def of(cls, report: Report, origin: str, now: Timestamp) -> "Claim":
        reporter, said = report.reporter, report.metadata
        level, sighted = report.levels()
        names = "campaign" in said and reporter.trust == "trusted"
        return cls(
            indicator_id=indicator_id(report.indicator.value),
            origin=origin,
            tlp=report.tlp,
            org_id=reporter.org_id,
            reporter=reporter.id,
            trust=reporter.trust,
            source=report.source,
            level=level,
            sighted=sighted,
            at=report.at,
            first_seen=min(report.at, report.first_seen or report.at),
            severity=report.severity or "medium",
            categories=[report.category] if report.category else [],
            campaigns=metadata.campaigns(said) or None if names else None,
            metadata=said,
            seen_at=report.at,
            added_at=now,
        )

    @property
    def key(self) -> Key:
        return self.indicator_id, self.origin, self.object, self.tlp

    @property
    def counts(self) -> bool:
        """Whether the claim affects the score."""
        return not (self.noted or self.retracted or self.superseded)

    @property
    def version(self) -> "Version":
        return Version(self.org_id, self.object, self.tlp > 0, self.modified or EPOCH, self.noted)

    @property
    def evidence(self) -> Evidence:
        return narrow(self, Evidence)

    def describe(self, said: Context | None) -> None:
        if said:
            self.context, self.terms, self.words = said, context.terms(said), context.words(said)

    def has_ended(self, now: Timestamp) -> bool:
        return self.until is not None and self.until <= now

    def is_too_old(self, kind: IndicatorType, now: Timestamp) -> bool:
        """Whether the claim is too old to list its value, as opposed to too weak."""
        return self.has_ended(now) or reputation.has_faded(self.level, kind, self.at, now)


Stated = tuple[Indicator, Claim]


class Version(msgspec.Struct, frozen=True, gc=False):
    """One version of a STIX object or MISP attribute, or the withdrawal of one."""

    org_id: str
    object: str
    marked: bool
    modified: Timestamp
    withdrawn: bool

    @property
    def order(self) -> tuple[Timestamp, bool]:
        """The sort key. A withdrawal beats a version with the same time."""
        return self.modified, self.withdrawn


class Versions:
    """The known versions of some objects. One organisation's never supersede another's."""

    def __init__(self, versions: Iterable[Version]) -> None:
        self._of: defaultdict[tuple[str, str], set[Version]] = defaultdict(set)
        for each in versions:
            self._of[each.org_id, each.object].add(each)

    def outranks(self, claim: Claim) -> bool:
        """Whether there is a newer version of the claim's object, marked or not."""
        return any(
            each.order > claim.version.order for each in self._of[claim.org_id, claim.object]
        )

    def judged(self, claim: Claim) -> Claim:
        """The claim, with `superseded` set if a newer version replaces it.

        A marked version never supersedes a clear claim: other organisations would see the claim
        vanish, and so learn that the marked version exists.
        """
        if not (rivals := self._of.get((claim.org_id, claim.object))):
            return claim
        own = claim.version
        beaten = any(each.order > own.order and (own.marked or not each.marked) for each in rivals)
        return replace(claim, superseded=beaten)


def united(held: Claim, new: Claim, kind: IndicatorType, limit: int) -> Claim:
    """Merge a new claim into the stored one with the same key.

    Importing a file again must not raise the score, so the larger weight is kept. Marked reports
    are separate observations, so their weights add up.
    """
    if new.version.order < held.version.order and new.object:
        return held
    kept = replace(new, added_at=held.added_at)
    if not held.noted:
        kept.sightings, kept.seen_at = held.sightings, held.seen_at
    is_report = new.origin.startswith(REPORTS)
    kept.sightings += is_report
    now = new.added_at
    turned = held.noted != new.noted or held.has_ended(now) != new.has_ended(now)
    if held.retracted or turned or new.modified != held.modified:
        return kept
    kept.at, kept.first_seen = max(held.at, new.at), min(held.first_seen, new.first_seen)
    kept.level = (reputation.plus if is_report else reputation.larger)(held.level, new.level)
    kept.sighted = reputation.with_sighting(held.sighted, new.sighted, new.at, kind)
    cap = reputation.REPORTER_CAP[new.trust]
    if reputation.weight(kept.level, kept.at.timestamp(), kind) > cap:
        kept.level = reputation.level(cap, kept.at.timestamp(), kind)
    kept.severity = max(held.severity, new.severity, key=SEVERITIES.index)
    kept.categories = list(dict.fromkeys(held.categories + new.categories))
    kept.campaigns = list(dict.fromkeys([*(held.campaigns or ()), *(new.campaigns or ())])) or None
    newest = new.at >= held.at
    kept.metadata = metadata.merge(held.metadata, new.metadata, newest=newest, limit=limit)
    if held.context != new.context:
        kept.describe(context.merged(held.context, new.context))
    return kept


def sighted(claims: list[Claim]) -> list[Claim]:
    """The claims whose sightings count: one for each reporter, however many files say the same."""
    chosen: dict[str, Claim] = {}
    for each in in_order(claims):
        if each.sightings > (chosen[each.reporter].sightings if each.reporter in chosen else 0):
            chosen[each.reporter] = each
    return list(chosen.values())


def in_order(claims: list[Claim]) -> list[Claim]:
    return sorted(claims, key=lambda each: (each.added_at, each.key)) if claims[1:] else claims

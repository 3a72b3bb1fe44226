"""Turns a file's entry into a claim, applying the import's options. No I/O."""

from msgspec.structs import replace

from vedette_domain.object_limits import ObjectLimit
from vedette_intel.intake.imports.entry import Entry, Marking, Withdrawal
from vedette_intel.model import metadata, reputation
from vedette_intel.model.claim import Claim, Version
from vedette_intel.model.report import Report, Reporter
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import ImportOptions
from vedette_schema.markings import rank
from vedette_schema.wire import EPOCH, Timestamp, not_after

_DOUBTFUL = rank("amber+strict")


def tlp_of(marking: Marking, options: ImportOptions) -> int:
    """The import's own marking replaces a doubtful one, but never loosens what the file states."""
    if options.tlp is None:
        return max(rank(marking.stated), _DOUBTFUL * marking.doubtful)
    return max(rank(marking.stated), rank(options.tlp))


def dates_of(
    entry: Entry, options: ImportOptions, now: Timestamp
) -> tuple[Timestamp, Timestamp | None]:
    """When the evidence starts to count, and when it ends at the latest."""
    if not options.historic:
        return now, None
    until = EPOCH if entry.inactive else entry.valid_until
    if until and until > now:
        return now, until
    return not_after(now, entry.dated or entry.valid_until), until


def weight_of(entry: Entry, options: ImportOptions) -> float:
    confidence = entry.confidence if options.confidence is None else options.confidence
    severity = options.severity or entry.severity
    return reputation.report_weight("trusted", severity, confidence, options.source)


def is_too_old(entry: Entry, options: ImportOptions, now: Timestamp) -> bool:
    at, until = dates_of(entry, options, now)
    if until is None and at == now:
        return False
    kind = entry.indicator.type
    level = reputation.level(weight_of(entry, options), at.timestamp(), kind)
    return (until is not None and until <= now) or reputation.has_faded(level, kind, at, now)


class Claims:
    """A list says the same of each of its lines, so an entry like the last copies its claim."""

    def __init__(
        self,
        options: ImportOptions,
        reporter: Reporter,
        origin: str,
        limit: ObjectLimit,
        now: Timestamp,
    ) -> None:
        self._options = options
        self._reporter = reporter
        self._origin = origin
        self._limit = limit
        self._now = now
        self._last: tuple[Entry, Claim] | None = None

    def of(self, entry: Entry) -> Claim:
        if not (self._last and _says_the_same(entry, self._last[0])):
            self._last = entry, self._made(entry)
        return replace(self._last[1], indicator_id=indicator_id(entry.indicator.value))

    def _made(self, entry: Entry) -> Claim:
        """What the caller asks for wins over what the file says."""
        options, now = self._options, self._now
        category = options.category or entry.category
        said = self._limit.cut(entry.metadata) if entry.metadata else {}
        if options.campaign:
            said = said | {"campaign": options.campaign}
        at, until = dates_of(entry, options, now)
        report = Report(
            indicator=entry.indicator,
            reporter=self._reporter,
            source=options.source,
            at=at,
            first_seen=not_after(now, entry.first_seen or entry.last_seen),
            weight=weight_of(entry, options),
            severity=options.severity or entry.severity,
            category=category,
            metadata=metadata.tidy(said, category, entry.indicator.port),
            tlp=tlp_of(entry.marking, options),
        )
        claim = Claim.of(report, self._origin, now)
        claim.until, claim.noted, claim.sightings = until, entry.context, int(not entry.context)
        if entry.about:
            claim.describe(entry.about)
        if entry.version:
            claim.object, claim.modified = entry.version.object, entry.version.modified
        return claim


def _says_the_same(one: Entry, other: Entry) -> bool:
    return (
        not one.metadata  # comparing it would take 1 for True
        and (one.indicator.type, one.indicator.port) == (other.indicator.type, other.indicator.port)
        and replace(one, indicator=other.indicator, record=other.record) == other
    )


def version_of(withdrawal: Withdrawal, options: ImportOptions, org_id: str) -> Version:
    version, marked = withdrawal.version, tlp_of(withdrawal.marking, options) > 0
    return Version(org_id, version.object, marked, version.modified, withdrawn=True)

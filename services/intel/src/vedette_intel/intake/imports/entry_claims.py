"""Turns a file's entry into a claim, applying the import's options. No I/O."""

from vedette_domain.object_limits import ObjectLimit
from vedette_intel.intake.imports.entry import Entry, Marking, Withdrawal
from vedette_intel.model import metadata, reputation
from vedette_intel.model.claim import Claim, Version
from vedette_intel.model.report import Report, Reporter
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


def claim_of(
    entry: Entry,
    options: ImportOptions,
    reporter: Reporter,
    origin: str,
    limit: ObjectLimit,
    now: Timestamp,
) -> Claim:
    """What the caller asks for wins over what the file says."""
    category = options.category or entry.category
    said = limit.cut(entry.metadata) if entry.metadata else {}
    if options.campaign:
        said = said | {"campaign": options.campaign}
    at, until = dates_of(entry, options, now)
    report = Report(
        indicator=entry.indicator,
        reporter=reporter,
        source=options.source,
        at=at,
        first_seen=not_after(now, entry.first_seen or entry.last_seen),
        weight=weight_of(entry, options),
        severity=options.severity or entry.severity,
        category=category,
        metadata=metadata.tidy(said, category, entry.indicator.port),
        tlp=tlp_of(entry.marking, options),
    )
    claim = Claim.of(report, origin, now)
    claim.until, claim.noted, claim.sightings = until, entry.context, int(not entry.context)
    if entry.about:
        claim.describe(entry.about)
    if entry.version:
        claim.object, claim.modified = entry.version.object, entry.version.modified
    return claim


def version_of(withdrawal: Withdrawal, options: ImportOptions, org_id: str) -> Version:
    version, marked = withdrawal.version, tlp_of(withdrawal.marking, options) > 0
    return Version(org_id, version.object, marked, version.modified, withdrawn=True)

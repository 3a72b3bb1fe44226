"""Turns what callers submit into reports, and warns of those that will not be listed."""

from vedette_domain.entitlements import charge_body
from vedette_domain.object_limits import ObjectLimit
from vedette_intel.evidence.recorder import Outcome
from vedette_intel.indicators import views
from vedette_intel.model import metadata, reputation
from vedette_intel.model.report import Report, Reporter
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden, Invalid
from vedette_runtime.web.call import Call
from vedette_schema.indicators import Indicator, IndicatorType, InvalidIndicator, canonical
from vedette_schema.intel import Threat
from vedette_schema.markings import GivenTlp, rank
from vedette_schema.wire import Timestamp, not_after

_MAX_WARNINGS = 20


def read(kind: IndicatorType, text: str, field: str) -> Indicator:
    try:
        return canonical(kind, text)
    except InvalidIndicator as error:
        raise Invalid(f"{field}: {error}") from None


def require_trust_for_ranges(indicator: Indicator, reporter: Reporter, field: str) -> None:
    if indicator.is_range and reporter.trust != "trusted":
        raise Forbidden(f"{field}: only a trusted reporter may report a range", "untrusted")


def charge_storage(tx: Transaction, call: Call) -> None:
    """Charge an untrusted caller's storage to its organisation, so more keys give no more room."""
    if not call.trusted:
        charge_body(call, tx, call.caller.org.id)


def from_threat(
    threat: Threat,
    field: str,
    reporter: Reporter,
    now: Timestamp,
    limit: ObjectLimit,
    tlp: GivenTlp | None,
) -> Report:
    indicator = read(threat.type, threat.value, f"{field}.value")
    require_trust_for_ranges(indicator, reporter, f"{field}.value")
    given = limit.check(threat.metadata, f"{field}.metadata")
    if given.get("campaign") and not metadata.campaigns(given):
        raise Invalid(
            f"{field}.metadata.campaign: expected a name of up to 255 printable characters"
        )
    return Report(
        indicator=indicator,
        reporter=reporter,
        source=threat.source,
        at=not_after(now, threat.timestamp),
        weight=reputation.report_weight(
            reporter.trust, threat.severity, threat.confidence, threat.source
        ),
        severity=threat.severity,
        category=threat.category,
        metadata=metadata.tidy(given, threat.category, indicator.port),
        tlp=max(rank(tlp), rank(threat.tlp)),
    )


def warnings(outcome: Outcome, reporter: Reporter) -> list[str]:
    found = []
    if reporter.trust == "community":
        found.append(
            "This reporter is not trusted, so its reports are stored but cannot put anything on "
            "a blocklist. The operator can trust an organisation."
        )
    for change in outcome.changes.values():
        record = change.after
        if record.protection:
            found.append(
                f"{record.value[:200]} is stored but will not be listed. It is protected: "
                f"{views.protection(record.protection, reporter.trust == 'trusted')}."
            )
        elif record.status == "expired":
            found.append(
                f"{record.value[:200]} is stored but expired: it has no recent report with weight. "
                "Check the timestamp."
            )
        elif record.pieces:
            found.append(f"{record.value} is served without the protected addresses in it.")
    if len(found) > _MAX_WARNINGS:
        found[_MAX_WARNINGS:] = [f"{len(found) - _MAX_WARNINGS} more values have a warning."]
    return found

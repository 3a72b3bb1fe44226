"""Turns a visit to a trap into reports, relations and traits."""

import msgspec

from vedette_domain.object_limits import ObjectLimit
from vedette_intel.campaigns.correlation import found
from vedette_intel.campaigns.correlation.facts import Facts
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.indicators.records.store import Link, relate
from vedette_intel.intake import submissions
from vedette_intel.intake.traps.visit import MAX_PAYLOADS, Visit
from vedette_intel.model import metadata, reputation
from vedette_intel.model.report import Report, Reporter
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import Indicator, indicator_id
from vedette_schema.intel import Category, Relation, TrapReport, TrapResult
from vedette_schema.wire import Object, Severity, not_after


async def record(
    tx: Transaction,
    recorder: ReportRecorder,
    form: TrapReport,
    visit: Visit,
    reporter: Reporter,
    limit: ObjectLimit,
) -> TrapResult:
    at = not_after(tx.now, form.timestamp)
    severity: Severity = "high" if visit.intruded else "medium"

    def report(what: Indicator, by: Reporter, category: Category, said: Object) -> Report:
        return Report(
            indicator=what,
            reporter=by,
            source=reputation.HONEYPOT,
            at=at,
            weight=reputation.report_weight(by.trust, severity, None, reputation.HONEYPOT),
            severity=severity,
            category=category,
            metadata=said,
            context={"trapId": form.trap_id},
        )

    said = metadata.tidy({"protocol": form.honeypot_type}, visit.category)
    said["mitreIds"] = said["mitreIds"] + visit.techniques
    attacker = report(visit.attacker, reporter, visit.category, said)
    attacker.context = limit.cut(_transcript(form))
    # An attacker can fetch or drop anything, even something harmless to get it listed, so URLs and
    # payloads get only a sensor's trust.
    trusted = reporter.trust == "trusted"
    witness = msgspec.structs.replace(reporter, trust="sensor") if trusted else reporter
    left = [report(each, witness, "malware", {}) for each in visit.payloads + visit.urls]
    outcome = await recorder.record(tx, [attacker, *left])

    change = outcome.changes[outcome.ids[0]]
    protected = {each.after.value for each in outcome.changes.values() if each.after.protection}
    if trusted:
        relate(tx, _links(visit))
        if traits := [each for each in visit.traits if each.value not in protected]:
            facts = Facts.of(attacker, frozenset(visit.tags))
            if visit.attacker.value not in protected:
                await found.correlate(tx, change.after.id, reporter, traits, facts)
    warnings = submissions.warnings(outcome, reporter)
    if len(set(form.payloads)) > MAX_PAYLOADS:
        warnings.append(f"Only the first {MAX_PAYLOADS} payloads became indicators.")
    campaign = await found.campaign_of(tx, change.after.id)
    return TrapResult(change.after.id, change.reputation_change(tx.now), campaign, warnings)


def _transcript(form: TrapReport) -> Object:
    plain: Object = msgspec.to_builtins(form, enc_hook=str)
    return {key: plain[key] for key in ("trapId", "honeypotType", "credentials", "interactions")}


def _links(visit: Visit) -> list[Link]:
    def link(one: Indicator, relation: Relation, other: Indicator) -> Link:
        return Link(
            indicator_id(one.value), relation, indicator_id(other.value), other.type, other.value
        )

    attacker = visit.attacker
    return [
        *(link(attacker, "dropped", each) for each in visit.payloads),
        *(link(each, "dropped_by", attacker) for each in visit.payloads),
        *(link(attacker, "contacted", each) for each in visit.urls),
        *(link(each, "contacted_by", attacker) for each in visit.urls),
    ]

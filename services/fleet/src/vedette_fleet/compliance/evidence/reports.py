"""Gathers a report, notes what it may lack, and signs it with the previous report's digest."""

from datetime import timedelta
from typing import TypeVar

import msgspec

from vedette_fleet.compliance.evidence import keys, store
from vedette_fleet.compliance.evidence.store import History, Period
from vedette_fleet.settings import FleetSettings
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid, LimitReached
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema import evidence, signing
from vedette_schema.access import Organisation
from vedette_schema.evidence import EvidenceReport, EvidenceRequest, EvidenceSummary
from vedette_schema.wire import SEVERITIES, Timestamp, encode, narrow

Row = TypeVar("Row")
MAX_ROWS = 5000


def omissions(
    start: Timestamp, now: Timestamp, history: History, settings: FleetSettings
) -> list[str]:
    pruned = max(history.pruned_before, now - timedelta(days=settings.event_days))
    found = []
    if start < pruned:
        found.append(
            f"Retention deletes threats, blocks and approvals from before {pruned}, "
            "so their figures may be too low."
        )
    if start < history.began:
        found.append(
            f"Gaps, confirmations and removed agents are recorded only since {history.began}, "
            "so their figures may be too low."
        )
    return found


async def record_retention_horizon(tx: Transaction, kept: timedelta) -> bool:
    await store.record_retention_horizon(tx, tx.now - kept)
    return False


async def create(
    tx: Transaction, call: Call, org: Organisation, form: EvidenceRequest, settings: FleetSettings
) -> EvidenceSummary:
    period = Period(org.id, form.start, min(form.until, tx.now))
    if period.start >= period.until:
        raise Invalid("from: must be in the past, and before `to`")
    last = await store.lock_chain(tx, org.id)
    if last and last.number >= settings.max_evidence_reports:
        raise LimitReached(
            settings.max_evidence_reports, "reports", "Ask the operator to raise it."
        )
    private = await keys.current(tx, settings)
    warnings = omissions(period.start, tx.now, await store.history(tx), settings)
    if form.until > tx.now:
        warnings.append("The period was cut short at the time of the report.")
    report = await _gather(tx, org, period, last, call.caller.credential.name, warnings)
    file = signing.seal(private, msgspec.json.format(encode(report), indent=1) + b"\n")
    summary = narrow(
        report,
        EvidenceSummary,
        public_key=signing.public_key(private),
        digest=evidence.digest(file),
    )
    await store.insert(tx, narrow(summary, store.StoredReport, file=file))
    call.audit(tx, "create", "evidence", f"{summary.id}: {summary.digest}", org.id)
    return summary


async def _gather(
    tx: Transaction,
    org: Organisation,
    period: Period,
    last: EvidenceSummary | None,
    by: str,
    warnings: list[str],
) -> EvidenceReport:
    async def listed(name: str, row: type[Row]) -> list[Row]:
        rows = await store.listed(tx, row, period, MAX_ROWS + 1)
        if len(rows) > MAX_ROWS:
            warnings.append(f"Only the first {MAX_ROWS} {name} are listed. Totals count them all.")
        return rows[:MAX_ROWS]

    threats = await store.threats_by_severity(tx, period)
    share = round(org.members_with_totp / org.members, 4) if org.members else None
    return EvidenceReport(
        id=new_id("evidence"),
        org_id=org.id,
        number=last.number + 1 if last else 1,
        previous=last.digest if last else None,
        start=period.start,
        until=period.until,
        created_at=tx.now,
        created_by=by,
        warnings=warnings,
        format=evidence.FORMAT,
        org_name=org.name,
        coverage=await store.coverage(tx, period),
        threats_by_severity={each: threats.get(each, 0) for each in SEVERITIES},
        blocks_by_status=await store.by_status(tx, evidence.BlockRecord, period),
        approvals_by_status=await store.by_status(tx, evidence.ApprovalRecord, period),
        two_factor=evidence.TwoFactor(org.members, org.members_with_totp, share),
        agents=await listed("agents", evidence.CoveredAgent),
        gaps=await listed("gaps", evidence.CoverageGap),
        policies=await listed("policies", evidence.PolicyRecord),
        confirmations=await listed("confirmations", evidence.Confirmation),
        blocks=await listed("blocks", evidence.BlockRecord),
        approvals=await listed("approvals", evidence.ApprovalRecord),
    )

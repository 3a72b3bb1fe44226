"""Why an indicator scores as it does."""

from vedette_intel.indicators import store
from vedette_intel.indicators.marked.visibility import Clearance
from vedette_intel.indicators.sightings import store as sightings
from vedette_intel.model import reputation
from vedette_intel.model.record import Record
from vedette_runtime.db.queries import Queries
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Explanation, FalsePositive, Lookup, Origin, WeighedEvidence
from vedette_schema.markings import RED, TLPS
from vedette_schema.wire import Timestamp


async def explain(
    db: Queries,
    answer: Lookup,
    reader_org: str | None,
    clearance: Clearance,
    now: Timestamp,
) -> Explanation:
    """`reader_org` is None for an operator, who sees every reporter."""

    def weight(level: reputation.Level) -> float:
        return round(reputation.weight(level, now.timestamp(), answer.type), 3)

    def origin(each: store.EvidenceRow) -> Origin | None:
        # Clear evidence may always name its import. Marked evidence names it only to a reader who
        # may see the import's strictest marking.
        known = not each.tlp or clearance.sees(each.org_id, each.import_tlp or 0)
        if each.origin and each.name is not None and known:
            return Origin("import", each.origin, each.name)
        if each.origin and each.origin.startswith("sub_"):
            return Origin("subscription", each.origin, each.source)
        return None

    def weighed(each: store.EvidenceRow) -> WeighedEvidence:
        own = reader_org in (None, each.org_id)
        return WeighedEvidence(
            reporter=each.reporter if own else None,
            org_id=each.org_id if own else None,
            trust=each.trust,
            source=each.source,
            weight=weight(reputation.plus(each.level, each.sighted)),
            last_report=each.at,
            tlp=TLPS[each.tlp],
            origin=origin(each) if own else None,
        )

    def disputed(each: sightings.FalsePositive) -> FalsePositive:
        own = reader_org in (None, each.org_id)
        return FalsePositive(
            reporter=each.reporter if own else None,
            org_id=each.org_id if own else None,
            trust=each.trust,
            source=each.source,
            timestamp=each.at,
            tlp=TLPS[each.tlp],
        )

    own_id = indicator_id(answer.value)
    record = next(iter(await store.find(db, [own_id], [])), None)
    evidence = await store.strongest_evidence(db, own_id, now)
    disputes = await sightings.false_positives(db, answer.value, clearance)
    return Explanation(
        summary=_summary(answer, record),
        evidence=[weighed(each) for each in evidence],
        reporters=evidence[0].reporters if evidence else 0,
        vouched_weight=weight(record.vouched) if record else 0,
        community_weight=min(weight(record.community), reputation.COMMUNITY_CAP) if record else 0,
        protected_by=answer.whitelist_reason,
        pinned=record is not None and record.pinned,
        listed_until=record.review_at if record and record.listed else None,
        expires_at=record.expires_at if record else None,
        false_positives=[disputed(each) for each in disputes],
    )


def _summary(answer: Lookup, record: Record | None) -> str:
    if answer.whitelist_reason:
        return (
            f"Not listed, whatever its score, because it is protected ({answer.whitelist_reason})."
        )
    if answer.type == "cve" and record:
        return "Not listed: a CVE is scored, but there is nothing to block."
    if record and record.pinned:
        return "Listed, because it is pinned."
    if record and record.listed:
        ends = f"until {record.review_at}" if record.review_at else "for good"
        return f"Listed on its evidence, {ends} unless that changes."
    if answer.covered_by and answer.listed:
        return f"Listed as a part of {answer.covered_by}."
    if answer.covered_by:
        return f"Not listed: it is a part of {answer.covered_by}, whose red evidence is in no feed."
    if record is None:
        return "Nobody has reported it."
    if answer.status == "expired":
        return "Not listed: its evidence has expired, was taken back, or is only context."
    if record.tlp == RED and answer.reputation <= reputation.LISTED:
        return "Not listed: evidence that is marked red goes into no feed."
    if not record.corroborated:
        return "Not listed: only the community has reported it."
    return f"Not listed: its reports do not bring it to {reputation.LISTED} or less."

"""Applies each kind of bundle entry. Applying one twice is harmless, so imports can be repeated."""

import msgspec

from vedette_intel.airgap import bundle, store
from vedette_intel.campaigns.correlation import membership, named
from vedette_intel.campaigns.correlation import store as campaigns
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.evidence.retractions import retraction
from vedette_intel.evidence.retractions import store as evidence
from vedette_intel.indicators.claims import store as claims
from vedette_intel.indicators.records import store as records
from vedette_intel.model import reputation
from vedette_intel.model.claim import Claim, Stated
from vedette_intel.model.report import Report, Reporter
from vedette_intel.rules import store as rules
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import RuleChanged
from vedette_schema.indicators import Indicator, indicator_id
from vedette_schema.markings import rank
from vedette_schema.wire import Timestamp, not_after

# It belongs to no real organisation, so that only an operator can retract its evidence.
REPORTER = Reporter("airgap", "airgap", "trusted")
ITS_EVIDENCE = evidence.Target(None, REPORTER.id, None)
ORIGIN = "airgap"  # of the marked claims


async def record(
    tx: Transaction, recorder: ReportRecorder, entries: list[bundle.Listed], made_at: Timestamp
) -> None:
    pairs = {(indicator_id(entry.key), REPORTER.id) for entry in entries}
    earlier = [each for each in await records.evidence_of(tx, pairs) if each.campaigns]
    reports = [report for entry in entries for report in _reports(entry, made_at, tx.now)]
    outcome = await recorder.record(tx, reports)
    if earlier:
        # The new evidence is not written until the commit, so it is taken from the outcome.
        stored = await records.evidence_on(tx, ids := [each.indicator_id for each in earlier])
        upheld = [each for each in stored if each.reporter != REPORTER.id]
        upheld += [outcome.changes[each.indicator_id].evidence[REPORTER.id] for each in earlier]
        upheld += [each.evidence for each in await claims.on(tx, ids, marked=False) if each.counts]
        await named.retract(tx, earlier, upheld)


async def record_marked(
    tx: Transaction,
    recorder: ReportRecorder,
    entries: list[bundle.Marked],
    made_at: Timestamp,
    org_id: str,
) -> None:
    stated = [_stated(entry, made_at, tx.now, org_id) for entry in entries]
    wanted = {claim.indicator_id: claim for _, claim in stated}
    held = await claims.on(tx, list(wanted), marked=True)
    await recorder.claims.add(tx, stated)

    def fate(claim: Claim) -> Claim | None:
        if claim.origin != ORIGIN:
            return claim
        new = wanted[claim.indicator_id]
        if new.tlp != claim.tlp:
            return None
        return msgspec.structs.replace(new, added_at=claim.added_at, seen_at=claim.seen_at)

    # Adding only strengthens a claim, but a bundle's score, names and marking replace the earlier.
    if earlier := {each.indicator_id for each in held if each.origin == ORIGIN}:
        await tx.flush()
        await recorder.claims.change(tx, list(earlier), fate)


def _stated(entry: bundle.Marked, made_at: Timestamp, now: Timestamp, org_id: str) -> Stated:
    report = _reports(entry, made_at, now)[0]
    claim = Claim.of(report, ORIGIN, now)
    claim.tlp, claim.org_id, claim.categories = rank(entry.tlp), org_id, entry.categories
    return report.indicator, claim


async def retract_marked(
    tx: Transaction, recorder: ReportRecorder, ids: list[str], org_id: str
) -> int:
    """Delete marked claims that came from bundles.

    The count returned is of this organisation's alone, so that it reveals nothing of another's.
    """
    await claims.lock(tx)
    held = await claims.on(tx, ids, marked=True)
    await recorder.claims.change(tx, ids, lambda claim: None if claim.origin == ORIGIN else claim)
    return len({c.indicator_id for c in held if (c.origin, c.org_id) == (ORIGIN, org_id)})


def _reports(entry: bundle.Scored, made_at: Timestamp, now: Timestamp) -> list[Report]:
    def weight(at: Timestamp) -> float:
        return reputation.weight(entry.level, at.timestamp(), entry.type)

    # Date the report at the last sighting. If its weight then would exceed one reporter's cap, use
    # the bundle's time instead, or the capped score would fade too early.
    fits = weight(entry.last_seen) <= reputation.REPORTER_CAP["trusted"]
    at = not_after(now, entry.last_seen if fits else made_at)
    report = Report(
        indicator=Indicator(entry.type, entry.key),
        reporter=REPORTER,
        source="airgap",
        at=at,
        first_seen=entry.first_seen,
        weight=weight(at),
        severity="low",  # a campaign's own entry raises it
        metadata=entry.metadata | ({"campaign": entry.campaigns} if entry.campaigns else {}),
        replaces=True,
    )
    return [msgspec.structs.replace(report, category=each) for each in entry.categories] or [report]


async def retract(tx: Transaction, recorder: ReportRecorder, ids: list[str]) -> int:
    deleted, _ = await retraction.take_back(tx, recorder.claims, ITS_EVIDENCE, ids)
    return len(deleted)


async def describe(tx: Transaction, entries: list[bundle.Campaign]) -> None:
    await campaigns.lock(tx)
    ids = await campaigns.aliased(tx, [membership.name_alias(entry.key) for entry in entries])
    known = await campaigns.campaigns(tx, list(ids.values()))
    for entry in entries:
        if campaign := known.get(ids.get(membership.name_alias(entry.key), "")):
            campaign.learn(entry.facts)
            campaign.severity = campaign.facts.severity
            if campaign.facts.orgs == {REPORTER.org_id} or not campaign.description:
                campaign.description = entry.description or campaign.description
            await membership.save(tx, campaign)


async def set_rule(tx: Transaction, key: str, rule: bundle.Rule | None) -> bool:
    """Save a rule, or delete it for None. Return False if a differing local rule stays instead."""
    await tx.lock("rules")
    family, _, rule_id = key.partition("/")
    held = await rules.get(tx, family, rule_id)
    if held and not await store.is_imported_unchanged(tx, key):
        return rule is None or rule.content == held.content
    if rule and not (held and (held.name, held.content) == (rule.name, rule.content)):
        change = RuleChanged(rule.family, rule.id, rule.name, rule.content, added=held is None)
        await rules.save(tx, change)
    elif held and not rule:
        await rules.save(tx, RuleChanged(held.family, held.id, held.name, None))
    await store.note_rule(tx, key)
    return True

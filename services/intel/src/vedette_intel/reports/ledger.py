"""The one write path. Whatever changes an indicator ends in `publish`."""

import secrets
from collections import defaultdict

import msgspec

from vedette_intel.blocklists.revisions import any_score, listed_entries
from vedette_intel.indicators.record import Evidence
from vedette_intel.protection.rules import Protection
from vedette_intel.reports import store
from vedette_intel.reports.merging import Change
from vedette_intel.reports.report import Report
from vedette_intel.settings import IntelSettings
from vedette_intel.statistics import tally
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.log.chunks import chunks
from vedette_schema.events import IndicatorChange, IndicatorsChanged
from vedette_schema.indicators import indicator_id

_SWEPT_AT_ONCE = 500


class Outcome(msgspec.Struct):
    ids: list[str]  # one for each report, in order
    changes: dict[str, Change]
    sighting_ids: list[str]

    @property
    def new(self) -> int:
        return sum(change.before is None for change in self.changes.values())


class Ledger:
    def __init__(self, protection: Protection, settings: IntelSettings) -> None:
        self._protection = protection
        self._metadata_limit = settings.max_object_bytes

    async def record(self, tx: Transaction, reports: list[Report]) -> Outcome:
        """Merge reports into their indicators. Call it once in a transaction, with all of them."""
        ids = [indicator_id(report.indicator.value) for report in reports]
        grouped: defaultdict[str, list[Report]] = defaultdict(list)
        for each, report in zip(ids, reports, strict=True):
            grouped[each].append(report)

        # Each is first taken for new, which costs new ones one statement and locks the rest.
        changes = {
            each: self._merge(tx, Change.creating(each, group[0]), group)
            for each, group in grouped.items()
        }
        inserted = await store.insert_or_lock(tx, [change.after for change in changes.values()])
        if known := [each for each in grouped if each not in inserted]:
            pairs = {(each, report.reporter.id) for each in known for report in grouped[each]}
            held: defaultdict[str, dict[str, Evidence]] = defaultdict(dict)
            for evidence in await store.evidence_of(tx, pairs):
                held[evidence.indicator_id][evidence.reporter] = evidence
            for stored in await store.lock(tx, known):
                change = Change.to(stored)
                change.evidence = held[stored.id]
                changes[stored.id] = self._merge(tx, change, grouped[stored.id])

        sightings = _sightings(list(changes.values()))
        store.save_evidence(
            tx, [e for change in changes.values() for e in change.evidence.values()]
        )
        store.add_sightings(tx, sightings)
        publish(tx, list(changes.values()))
        return Outcome(ids, changes, [sighting.id for sighting in sightings])

    def _merge(self, tx: Transaction, change: Change, reports: list[Report]) -> Change:
        for report in reports:
            change.absorb(report, self._metadata_limit)
        self._protection.judge(change.after)
        change.after.updated_at = tx.now
        change.after.settle(tx.now)
        return change


async def sweep(tx: Transaction) -> bool:
    """Log the delistings and expiries that time alone has brought."""
    changes = [Change.to(record) for record in await store.lock_due(tx, _SWEPT_AT_ONCE)]
    for change in changes:
        change.after.updated_at = tx.now
        change.after.settle(tx.now)
    publish(tx, changes)
    return len(changes) == _SWEPT_AT_ONCE


def publish(tx: Transaction, changes: list[Change]) -> None:
    """Store the changed indicators, and tell the statistics, the caches and the log."""
    if updated := [change.after for change in changes if change.before]:
        store.update(tx, updated)
    tally.count(tx, changes)
    logged = []
    for change in changes:
        before, after = change.before, change.after
        was_listed = before is not None and before.listed
        tx.touch(any_score(after.type))
        if after.listed or was_listed:
            tx.touch(listed_entries(after.type))
        if after.corroborated or after.pinned or (before and (before.corroborated or was_listed)):
            recut = after.listed and before is not None and before.pieces != after.pieces
            relisted = after.listed != was_listed or recut
            logged.append(
                IndicatorChange(
                    after.id, after.type, after.value, after.listed, relisted, after.pieces
                )
            )
    for chunk in chunks(logged):
        tx.emit(IndicatorsChanged(chunk))


def _sightings(changes: list[Change]) -> list[store.SightingRow]:
    batch = secrets.token_hex(8)
    sighted = ((change.after.id, report) for change in changes for report in change.sighted)
    return [
        store.SightingRow(
            f"sig_{batch}{number:04x}",
            each,
            report.at,
            report.source,
            report.reporter.org_id,
            report.reporter.id,
            report.context,
        )
        for number, (each, report) in enumerate(sighted)
    ]

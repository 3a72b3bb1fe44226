"""Records direct reports: those from submissions, traps, sightings and fleet's events."""

import itertools
import secrets
from collections import defaultdict
from copy import copy

import msgspec

from vedette_intel.campaigns.correlation import named
from vedette_intel.evidence import drafts, url_hosts
from vedette_intel.evidence.claim_writer import ClaimWriter
from vedette_intel.evidence.new_indicators import NewIndicators
from vedette_intel.evidence.publication import publish
from vedette_intel.evidence.record_builder import RecordBuilder
from vedette_intel.indicators import store as indicators
from vedette_intel.indicators.marked import store as marked
from vedette_intel.indicators.protection.cache import ProtectionCache
from vedette_intel.indicators.records import store
from vedette_intel.model.change import Change, facets
from vedette_intel.model.claim import REPORTS, Claim
from vedette_intel.model.protection import Protection
from vedette_intel.model.record import Record
from vedette_intel.model.report import Report
from vedette_intel.reference.places import Places
from vedette_intel.settings import IntelSettings
from vedette_runtime.concurrency.yielding import in_chunks
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import indicator_id


class Outcome(msgspec.Struct):
    ids: list[str]  # one for each report, in order
    changes: dict[str, Change]
    sighting_ids: list[str]

    @property
    def new(self) -> int:
        return sum(change.is_new for change in self.changes.values())


class ReportRecorder:
    def __init__(
        self, protection_cache: ProtectionCache, places: Places, settings: IntelSettings
    ) -> None:
        self._protection_cache = protection_cache
        self._metadata_limit = settings.max_object_bytes
        self._builder = RecordBuilder(places, settings.max_object_bytes)
        self.claims = ClaimWriter(protection_cache, self._builder)

    async def record(self, tx: Transaction, reports: list[Report], ceiling: int = 0) -> Outcome:
        """Merge reports into their indicators. Call it once in a transaction, with all of them.

        The outcome reveals no earlier evidence that is marked above `ceiling`.
        """
        ids = [indicator_id(report.indicator.value) for report in reports]
        outcome = Outcome(ids, {}, [])
        if withheld := [report for report in reports if report.tlp]:
            await self._record_marked(tx, withheld, ceiling, outcome)
        grouped: defaultdict[str, list[Report]] = defaultdict(list)
        for each, report in zip(ids, reports, strict=True):
            if not report.tlp:
                grouped[each].append(report)
        if grouped:
            await self._record_clear(tx, grouped, outcome)
        return outcome

    async def _record_marked(
        self, tx: Transaction, reports: list[Report], ceiling: int, outcome: Outcome
    ) -> None:
        stated = [(r.indicator, Claim.of(r, REPORTS + r.reporter.id, tx.now)) for r in reports]
        ids = [claim.indicator_id for _, claim in stated]
        seen = (await self.claims.add(tx, stated)).seen(reports[0].reporter.org_id, ceiling)
        shared = {each.id: each for each in await indicators.records_of(tx, ids)}
        protection = await self._protection_cache.as_stored(tx)
        for indicator, claim in stated:
            alone = self._builder.unfinished(indicator, [claim], tx.now)
            alone = self._builder.finished(alone, protection, tx.now)
            (change,) = seen.get(claim.indicator_id, [Change(None, alone)])
            before = shared.get(claim.indicator_id) if change.is_new else change.before
            outcome.changes[claim.indicator_id] = Change(before, change.after)
        records = [outcome.changes[each].after for each in ids]
        rows = _sightings(
            [
                Change(None, record, sighted=[report], facets=[facets(report, record)])
                for record, report in zip(records, reports, strict=True)
            ]
        )
        marked.add_sightings(tx, rows, [report.tlp for report in reports])
        outcome.sighting_ids += [row.id for row in rows]

    async def _record_clear(
        self, tx: Transaction, grouped: dict[str, list[Report]], outcome: Outcome
    ) -> None:
        protection = await self._protection_cache.for_writing(tx)

        # Every indicator is first built as if it were new. One statement then inserts those that
        # are, and locks the others, which are loaded and merged.
        changes: dict[str, Change] = {}
        new_indicators = NewIndicators(self._builder, protection, tx.now)
        async for groups in in_chunks(list(grouped.items())):
            for each, group in groups:
                changes[each] = new_indicators.from_reports(each, group)
        inserted = await store.insert_or_lock(tx, [change.after for change in changes.values()])
        async for known in in_chunks([each for each in grouped if each not in inserted]):
            if known:
                changes |= await self._merged(tx, protection, {k: grouped[k] for k in known})

        merged = list(changes.values())
        await named.observe(tx, [(change, grouped[each]) for each, change in changes.items()])
        sightings = _sightings(merged)
        store.add_evidence(tx, [e for c in merged if not c.before for e in c.evidence.values()])
        store.save_evidence(tx, [e for c in merged if c.before for e in c.evidence.values()])
        store.add_sightings(tx, sightings)
        url_hosts.follow(tx, merged)
        async for some in in_chunks(merged):
            publish(tx, some)
        outcome.changes |= changes
        outcome.sighting_ids += [sighting.id for sighting in sightings]

    async def _merged(
        self, tx: Transaction, protection: Protection, known: dict[str, list[Report]]
    ) -> dict[str, Change]:
        """The changes to stored indicators, which this transaction has locked."""
        pairs = {(each, report.reporter.id) for each in known for report in known[each]}
        opened, changes = await drafts.open_all(tx, list(known), pairs), {}
        for each, draft in opened.items():
            first = known[each][0]
            base = copy(draft.base) if draft.base else Record.new(first.indicator, first.at)
            changes[each] = change = Change(draft.stored, base, draft.direct)
            for report in known[each]:
                change.absorb(report, self._metadata_limit)
            draft.base = self._builder.finished(base, protection, tx.now)
            change.place_sightings()
            if draft.claims:
                change.after = self._builder.change(draft, tx.now, protection).after
        drafts.save(tx, [draft for draft in opened.values() if draft.claims])
        return changes


def _sightings(changes: list[Change]) -> list[store.SightingRow]:
    batch, numbers = secrets.token_hex(8), itertools.count()
    return [
        store.SightingRow(
            f"sig_{batch}{next(numbers):04x}",
            change.after.id,
            report.at,
            report.source,
            report.reporter.org_id,
            report.reporter.id,
            report.context,
            *placed,
        )
        for change in changes
        for report, placed in zip(change.sighted, change.facets, strict=True)
    ]

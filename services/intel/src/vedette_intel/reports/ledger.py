"""The one write path: submissions, traps, sightings, imports and fleet's events all take it."""

import secrets
from collections import defaultdict

import msgspec

from vedette_intel.correlation import named
from vedette_intel.protection.guard import Guard
from vedette_intel.protection.rules import Protection
from vedette_intel.reference.places import Places
from vedette_intel.reports import store
from vedette_intel.reports.merging import Change
from vedette_intel.reports.newcomers import Newcomers
from vedette_intel.reports.publishing import publish
from vedette_intel.reports.report import Report
from vedette_intel.settings import IntelSettings
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.turns import in_turns
from vedette_schema.indicators import host_of, indicator_id


class Outcome(msgspec.Struct):
    ids: list[str]  # one for each report, in order
    changes: dict[str, Change]
    sighting_ids: list[str]

    @property
    def new(self) -> int:
        return sum(change.before is None for change in self.changes.values())


class Ledger:
    def __init__(self, guard: Guard, places: Places, settings: IntelSettings) -> None:
        self._guard = guard
        self._places = places
        self._metadata_limit = settings.max_object_bytes

    async def record(self, tx: Transaction, reports: list[Report]) -> Outcome:
        """Merge reports into their indicators. Call it once in a transaction, with all of them."""
        ids = [indicator_id(report.indicator.value) for report in reports]
        grouped: defaultdict[str, list[Report]] = defaultdict(list)
        for each, report in zip(ids, reports, strict=True):
            grouped[each].append(report)
        protection = await self._guard.for_writing(tx)

        # Each is first taken for new, which costs new ones one statement and locks the rest.
        changes: dict[str, Change] = {}
        newcomers = Newcomers(self._metadata_limit)
        async for groups in in_turns(list(grouped.items())):
            for each, group in groups:
                changes[each] = self._judged(tx, protection, newcomers.merged(each, group))
        inserted = await store.insert_or_lock(tx, [change.after for change in changes.values()])
        async for known in in_turns([each for each in grouped if each not in inserted]):
            if known:
                changes |= await self._merged(tx, protection, {k: grouped[k] for k in known})

        merged = list(changes.values())
        await named.observe(tx, [(change, grouped[each]) for each, change in changes.items()])
        sightings = _sightings(merged)
        store.add_evidence(tx, [e for c in merged if not c.before for e in c.evidence.values()])
        store.save_evidence(tx, [e for c in merged if c.before for e in c.evidence.values()])
        store.add_sightings(tx, sightings)
        store.relate(tx, _hosts(merged))
        async for some in in_turns(merged):
            publish(tx, some)
        return Outcome(ids, changes, [sighting.id for sighting in sightings])

    async def _merged(
        self, tx: Transaction, protection: Protection, known: dict[str, list[Report]]
    ) -> dict[str, Change]:
        """The changes to stored indicators, which this transaction has locked."""
        changes = {each.id: Change.to(each) for each in await store.lock(tx, list(known))}
        pairs = {(each, report.reporter.id) for each in known for report in known[each]}
        for evidence in await store.evidence_of(tx, pairs):
            changes[evidence.indicator_id].evidence[evidence.reporter] = evidence
        for each, change in changes.items():
            for report in known[each]:
                change.absorb(report, self._metadata_limit)
            self._judged(tx, protection, change)
        return changes

    def _judged(self, tx: Transaction, protection: Protection, change: Change) -> Change:
        self._places.locate(change.after)
        protection.judge(change.after)
        change.after.updated_at = tx.now
        change.after.settle(tx.now)
        return change


def _hosts(changes: list[Change]) -> list[store.Link]:
    """A host is related to its URLs but never listed for them: attackers use honest hosts."""
    urls = [
        change.after
        for change in changes
        if change.after.type == "url"
        and change.after.corroborated
        and not (change.before and change.before.corroborated)
    ]
    return [
        store.Link(indicator_id(host.value), "hosts", url.id, url.type, url.value)
        for url in urls
        if (host := host_of(url.value))
    ]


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

"""Indicators as they are after their first reports. No I/O."""

from msgspec.structs import replace

from vedette_intel.claims.drafts import Assembler
from vedette_intel.indicators.record import Record
from vedette_intel.protection.rules import Protection
from vedette_intel.reports import metadata
from vedette_intel.reports.merging import Change
from vedette_intel.reports.report import Report
from vedette_schema.wire import Timestamp, encode


class Newcomers:
    """A list says the same of each of its lines, so one that is like the last copies its result."""

    def __init__(self, assembler: Assembler, protection: Protection, now: Timestamp) -> None:
        self._assembler = assembler
        self._protection = protection
        self._now = now
        self._model: Change | None = None

    def merged(self, own_id: str, reports: list[Report]) -> Change:
        first, model = reports[0], self._model
        if len(reports) > 1:
            return self._finished(self._absorbed(reports))
        if model is None or not _alike(first, model.sighted[0]):
            self._model = model = self._absorbed(reports)
            model.after.settle(self._now)
            model.place_sightings()
        record = self._assembler.copied(
            model.after, own_id, first.indicator, self._protection, self._now
        )
        evidence = replace(model.evidence[first.reporter.id], indicator_id=own_id)
        category, _, techniques = model.facets[0]
        placed = category, metadata.country(record.metadata), techniques
        return Change(None, record, {evidence.reporter: evidence}, reports, [placed])

    def _absorbed(self, reports: list[Report]) -> Change:
        change = Change(None, Record.new(reports[0].indicator, reports[0].at))
        for report in reports:
            change.absorb(report, self._assembler.metadata_limit)
        return change

    def _finished(self, change: Change) -> Change:
        self._assembler.finished(change.after, self._protection, self._now)
        change.place_sightings()
        return change


def _alike(one: Report, other: Report) -> bool:
    return (
        one.indicator.type == other.indicator.type
        and replace(one, indicator=other.indicator) == other
        and encode(one.metadata) == encode(other.metadata)  # to Python, 1 and true are equal
    )

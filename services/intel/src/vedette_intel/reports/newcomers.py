"""Indicators as they are after their first reports. No I/O."""

from msgspec.structs import replace

from vedette_intel.indicators.record import Record
from vedette_intel.reports.merging import Change
from vedette_intel.reports.report import Report
from vedette_schema.wire import encode


class Newcomers:
    """A list says the same of each of its lines, so one that is like the last copies its result."""

    def __init__(self, metadata_limit: int) -> None:
        self._metadata_limit = metadata_limit
        self._model: Change | None = None

    def merged(self, own_id: str, reports: list[Report]) -> Change:
        first = reports[0]
        if len(reports) > 1:
            return self._absorbed(reports)
        if self._model is None or not _alike(first, self._model.sighted[0]):
            self._model = self._absorbed(reports)
        value, reporter = first.indicator.value, first.reporter.id
        net = value if first.indicator.is_range else None
        return Change(
            None,
            replace(self._model.after, id=own_id, value=value, net=net),
            {reporter: replace(self._model.evidence[reporter], indicator_id=own_id)},
            reports,
        )

    def _absorbed(self, reports: list[Report]) -> Change:
        change = Change(None, Record.new(reports[0].indicator, reports[0].at))
        for report in reports:
            change.absorb(report, self._metadata_limit)
        return change


def _alike(one: Report, other: Report) -> bool:
    return (
        one.indicator.type == other.indicator.type
        and replace(one, indicator=other.indicator) == other
        and encode(one.metadata) == encode(other.metadata)  # to Python, 1 and true are equal
    )

"""The first record of an indicator that is not stored yet. No I/O."""

from msgspec.structs import replace

from vedette_intel.evidence.record_builder import RecordBuilder
from vedette_intel.model import metadata
from vedette_intel.model.change import Change, arrived_too_old
from vedette_intel.model.claim import Claim, sighted
from vedette_intel.model.protection import Protection
from vedette_intel.model.record import Record
from vedette_intel.model.report import Report
from vedette_schema.indicators import Indicator
from vedette_schema.wire import Timestamp, encode


class NewIndicators:
    """Builds the changes for one batch.

    An imported list says the same of each of its lines, so a value whose evidence is like the
    previous one's copies that record instead of being scored again.
    """

    def __init__(self, builder: RecordBuilder, protection: Protection, now: Timestamp) -> None:
        self._builder = builder
        self._protection = protection
        self._now = now
        self._last_reported: Change | None = None
        self._last_claimed: tuple[Claim, Record] | None = None

    def from_reports(self, own_id: str, reports: list[Report]) -> Change:
        first, model = reports[0], self._last_reported
        if len(reports) > 1:
            return self._finished(self._absorbed(reports))
        if model is None or not _same_report(first, model.sighted[0]):
            self._last_reported = model = self._absorbed(reports)
            model.after.settle(self._now)
            model.place_sightings()
        record = self._builder.copied(
            model.after, own_id, first.indicator, self._protection, self._now
        )
        evidence = replace(model.evidence[first.reporter.id], indicator_id=own_id)
        category, _, techniques = model.facets[0]
        placed = category, metadata.country(record.metadata), techniques
        return Change(None, record, {evidence.reporter: evidence}, reports, [placed])

    def from_claims(self, indicator: Indicator, claims: list[Claim]) -> Change:
        claim, model = claims[0], self._last_claimed
        if claims[1:] or not (
            model and _same_claim(claim, model[0]) and indicator.type == model[1].type
        ):
            model = replace(claim), self._builder.unfinished(indicator, claims, self._now)
            model[1].settle(self._now)
            self._last_claimed = None if claims[1:] else model
        record = self._builder.copied(
            model[1], claim.indicator_id, indicator, self._protection, self._now
        )
        change = Change(None, record)
        change.claims_sighted = sighted(claims) if claims[1:] or claim.noted else claims
        change.historic = arrived_too_old(change, claims, self._now)
        return change

    def _absorbed(self, reports: list[Report]) -> Change:
        change = Change(None, Record.new(reports[0].indicator, reports[0].at))
        for report in reports:
            change.absorb(report, self._builder.metadata_limit)
        return change

    def _finished(self, change: Change) -> Change:
        self._builder.finished(change.after, self._protection, self._now)
        change.place_sightings()
        return change


def _same_report(one: Report, other: Report) -> bool:
    return (
        one.indicator.type == other.indicator.type
        and replace(one, indicator=other.indicator) == other
        and encode(one.metadata) == encode(other.metadata)  # because 1 == True in Python
    )


def _same_claim(one: Claim, other: Claim) -> bool:
    return replace(one, indicator_id=other.indicator_id) == other and (
        # Compared as JSON too, because 1 == True in Python.
        not one.metadata or encode(one.metadata) == encode(other.metadata)
    )

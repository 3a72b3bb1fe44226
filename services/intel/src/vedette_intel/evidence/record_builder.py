"""Builds the record to store from an indicator's evidence. No I/O."""

from copy import copy

from msgspec.structs import replace

from vedette_intel.evidence.drafts import Draft
from vedette_intel.model.change import Change
from vedette_intel.model.claim import Claim, sighted
from vedette_intel.model.derivation import derive
from vedette_intel.model.protection import Protection
from vedette_intel.model.record import Record
from vedette_intel.reference.places import Places
from vedette_schema.indicators import Indicator
from vedette_schema.wire import Timestamp


class RecordBuilder:
    def __init__(self, places: Places, metadata_limit: int) -> None:
        self.places = places
        self.metadata_limit = metadata_limit

    def change(self, draft: Draft, now: Timestamp, protection: Protection | None = None) -> Change:
        stored = draft.stored
        if draft.claims or not draft.base:
            parts = draft.base, draft.direct, draft.claims
            record = derive(stored.indicator, *parts, now, self.metadata_limit)
        else:
            record = copy(draft.base)
        if stored.pinned and not record.corroborated and (stored.claimed or record.claimed):
            record.categories, record.metadata = {}, {}  # the pin must not publish community text
        change = Change(stored, self.finished(record, protection or stored, now))
        if draft.claims != draft.held_claims:
            change.claims_sighted, change.claims_unsighted = (
                sighted(draft.claims),
                sighted(draft.held_claims),
            )
        return change

    def unfinished(self, indicator: Indicator, claims: list[Claim], now: Timestamp) -> Record:
        return derive(indicator, None, {}, claims, now, self.metadata_limit)

    def copied(
        self, model: Record, own_id: str, value: Indicator, protection: Protection, now: Timestamp
    ) -> Record:
        """A finished copy of the settled record `model`, for another value with equal evidence."""
        net = value.value if value.is_range else None
        record = replace(model, id=own_id, value=value.value, net=net, updated_at=now)
        protection.judge(record)
        self.places.locate(record)
        if record.protection or record.pinned:
            record.settle(now)
        return record

    def finished(self, record: Record, judge: Protection | Record, now: Timestamp) -> Record:
        """Add the country, protection, status and listing to a record.

        The protection is decided by `judge`, or copied from it if it is an earlier record.
        """
        if isinstance(judge, Record):
            record.protection, record.pinned = judge.protection, judge.pinned
            record.pieces = judge.pieces
        else:
            judge.judge(record)
        if record.pinned and not record.is_known:
            record.sources = ["pin"]
        if record.is_known:
            self.places.locate(record)
        record.updated_at = now
        record.settle(now)
        return record

"""Indicators as they are after their first claims. No I/O."""

from msgspec.structs import replace

from vedette_intel.claims.claim import Claim, sighted
from vedette_intel.claims.drafts import Assembler
from vedette_intel.indicators.record import Record
from vedette_intel.protection.rules import Protection
from vedette_intel.reports.merging import Change
from vedette_schema.indicators import Indicator
from vedette_schema.wire import Timestamp, encode


class Newcomers:
    """A list says the same of each of its lines, so one that is like the last copies its result."""

    def __init__(self, assembler: Assembler, protection: Protection, now: Timestamp) -> None:
        self._assembler = assembler
        self._protection = protection
        self._now = now
        self._model: tuple[Claim, Record] | None = None

    def change(self, indicator: Indicator, claims: list[Claim]) -> Change:
        claim, model = claims[0], self._model
        if claims[1:] or not (
            model and _alike(claim, model[0]) and indicator.type == model[1].type
        ):
            model = replace(claim), self._assembler.unfinished(indicator, claims, self._now)
            model[1].settle(self._now)
            self._model = None if claims[1:] else model
        record = self._assembler.copied(
            model[1], claim.indicator_id, indicator, self._protection, self._now
        )
        change = Change(None, record)
        change.claims_sighted = sighted(claims) if claims[1:] or claim.noted else claims
        change.historic = arrived_too_old(change, claims, self._now)
        return change


def _alike(one: Claim, other: Claim) -> bool:
    return replace(one, indicator_id=other.indicator_id) == other and (
        # To Python, 1 and true are equal.
        not one.metadata or encode(one.metadata) == encode(other.metadata)
    )


def arrived_too_old(change: Change, claims: list[Claim], now: Timestamp) -> bool:
    after = change.after
    if after.listed or (change.before and change.before.in_feed):
        return False
    return any(each.is_too_old(after.type, now) for each in claims)

"""Decides what protects a value."""

from vedette_intel.indicators.record import Record
from vedette_intel.protection.builtin import Builtin
from vedette_intel.protection.ranges import RangeSet
from vedette_schema.indicators import IndicatorType


class Protection:
    def __init__(self, builtin: Builtin) -> None:
        self._builtin = builtin
        self._ranges = RangeSet(builtin.ranges)

    def reason(self, kind: IndicatorType, value: str) -> str | None:
        return self._builtin.reason(kind, value)

    def judge(self, record: Record) -> None:
        record.protection = self.reason(record.type, record.value)
        pieces = self._ranges.cut(record.value) if record.net and not record.protection else None
        record.pieces = None if pieces == [record.value] else pieces

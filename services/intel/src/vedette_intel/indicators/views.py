"""Indicators as callers see them."""

from vedette_intel.indicators.record import Record
from vedette_schema.wire import Object

_PUBLIC_KEYS = ("asn", "country", "ports", "protocols", "mitreIds")


def metadata(record: Record, trusted: bool) -> Object:
    """Free-form keys may hold anything, so only trusted readers get them."""
    if trusted:
        return record.metadata
    return {key: record.metadata[key] for key in _PUBLIC_KEYS if key in record.metadata}

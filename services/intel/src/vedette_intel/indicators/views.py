"""Indicators as callers see them."""

from vedette_intel.model.protection import ALLOWLISTED
from vedette_intel.model.record import Record
from vedette_schema.intel import Ioc
from vedette_schema.markings import TLPS
from vedette_schema.wire import Object, Timestamp

PUBLIC_KEYS = ("asn", "country", "ports", "protocols", "mitreIds")


def metadata(record: Record, trusted: bool) -> Object:
    """Free-form keys may hold anything, so only trusted readers get them."""
    if trusted:
        return record.metadata
    return {key: record.metadata[key] for key in PUBLIC_KEYS if key in record.metadata}


def protection(reason: str | None, trusted: bool) -> str | None:
    """Why a value is protected. Only trusted readers get the analyst's free-text reason."""
    return ALLOWLISTED if reason and reason.startswith(ALLOWLISTED) and not trusted else reason


def ioc(record: Record, now: Timestamp, trusted: bool) -> Ioc:
    score, status = record.reputation_at(now), record.status_at(now)
    return Ioc(
        id=record.id,
        value=record.value,
        type=record.type,
        reputation=score,
        status=status,
        listed=record.listed_at(now),
        category=record.category,
        categories=sorted(record.categories),
        source=record.sources[0],
        sightings=record.sightings,
        first_seen=record.first_seen,
        last_seen=record.last_seen,
        metadata=metadata(record, trusted),
        whitelist_reason=protection(record.protection, trusted),
        tlp=TLPS[record.tlp],
    )

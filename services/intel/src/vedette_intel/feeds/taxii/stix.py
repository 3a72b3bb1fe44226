"""Indicators as STIX 2.1 objects. No I/O, and no free-form text."""

import re
from datetime import timedelta

from vedette_intel.feeds.taxii.store import Version
from vedette_schema.wire import Object

_ID = re.compile(r"indicator--([0-9a-f]{8})-([0-9a-f]{4})-4000-8000-([0-9a-f]{12})")
_PATHS = {"domain": "domain-name:value", "url": "url:value", "email": "email-addr:value"}
# By rank. The third is TLP 2.0's `amber+strict`, and the others are STIX 2.1's own.
MARKINGS = {
    1: "marking-definition--34098fce-860f-48ae-8e50-ebd3cc5e41da",
    2: "marking-definition--f88d31f6-486f-44da-b317-01333bde0b82",
    3: "marking-definition--939a9414-2ddd-4d32-a0cd-375ea402b003",
    4: "marking-definition--5e57c739-391a-4eb3-b6be-7d15ca92d5ed",
}
_HASHES = {32: "MD5", 40: "'SHA-1'", 64: "'SHA-256'", 128: "'SHA-512'"}


def object_id(indicator_id: str) -> str:
    """The indicator's id as a UUID. It is reversible, so no table of STIX ids is needed."""
    digits = indicator_id.removeprefix("ioc_")
    return f"indicator--{digits[:8]}-{digits[8:12]}-4000-8000-{digits[12:]}"


def indicator_ids(object_ids: list[str]) -> list[str]:
    """An id that is not one of ours is left out."""
    return ["ioc_" + "".join(parts.groups()) for parts in map(_ID.fullmatch, object_ids) if parts]


def indicator(row: Version) -> Object:
    # A delisting sets `valid_until`, because `revoked` is final and a value can be listed again.
    until = row.review_at if row.listed else row.listing_at or row.modified
    start = min(row.first_seen, min(row.modified, until or row.modified) - timedelta(seconds=1))
    optional: Object = {"valid_until": until, "labels": sorted(row.categories)}
    optional["object_marking_refs"] = [MARKINGS[row.tlp]] if row.tlp else None
    return {
        "type": "indicator",
        "spec_version": "2.1",
        "id": object_id(row.id),
        "created": min(row.first_seen, row.modified),
        "modified": row.modified,
        "name": row.value,
        "description": "Listed by Vedette." if row.listed else "No longer listed by Vedette.",
        "indicator_types": ["malicious-activity"],
        "confidence": 100 - row.reputation_at(row.modified) if row.listed else 0,
        "pattern_type": "stix",
        "pattern": " OR ".join(_comparison(row.type, each) for each in row.pieces or [row.value]),
        "valid_from": start,
    } | {name: value for name, value in optional.items() if value}


def _comparison(kind: str, value: str) -> str:
    if kind == "ip":
        path = "ipv6-addr:value" if ":" in value else "ipv4-addr:value"
    elif kind == "hash":
        path = f"file:hashes.{_HASHES[len(value)]}"
    else:
        path = _PATHS[kind]
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"[{path} = '{escaped}']"

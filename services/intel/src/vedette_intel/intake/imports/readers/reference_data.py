"""Recognises a geolocation or ASN database, whose ranges are whole countries and providers."""

import re
from typing import Any

from vedette_intel.intake.imports.entry import NotReadable
from vedette_intel.intake.imports.files import ranges, tables
from vedette_schema.wire import Object

_RANGE = re.compile(r"[0-9a-fA-F:.]++/[0-9]{1,3}")
_PLACE_OR_OWNER = re.compile(
    r"continent|country|region|subdivision|stateprov|city|postal|location|latitude|longitude|geoname"
    r"|timezone|accuracy|autonomoussystem|^as(?:n|number|name|org|domain)?$|^isp$|^org|^traits$"
    r"|^is(?:anonymousproxy|satelliteprovider|anycast)$"
)
_CLAIM = re.compile(r"indicator|ioc")


def refuse(records: list[Object]) -> None:
    """A list of threats gives single addresses, or says more of a range than where it is."""
    if 2 * sum(map(_only_describes_a_range, records)) > len(records):
        raise NotReadable(
            "the file looks like a geolocation or ASN database, not a list of indicators: it says "
            "only where its ranges are, or whose. If they are hostile, import the ranges alone"
        )


def _only_describes_a_range(record: Object) -> bool:
    blocks = [name for name, value in record.items() if _is_range(value)]
    if len(record) == 1 and _is_range(key := next(iter(record))):
        names = list(record[key]) if isinstance(record[key], dict) else []
    elif len(blocks) == 1 and not _CLAIM.match(tables.key(blocks[0])):
        names = [name for name in record if name not in blocks]
    elif ends := ranges.columns(list(map(tables.key, record))):
        names = [name for name in record if tables.key(name) not in ends]
    else:
        return False
    return bool(names) and all(_PLACE_OR_OWNER.search(tables.key(name)) for name in names)


def _is_range(value: Any) -> bool:
    return isinstance(value, str) and bool(_RANGE.fullmatch(value) or ranges.ends(value))

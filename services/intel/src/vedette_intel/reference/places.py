"""Where an address is, from local data alone. Intel never resolves or contacts an indicator."""

from contextlib import suppress
from typing import Any

import iptocc
import maxminddb
import pycountry

from vedette_intel.model.record import Record
from vedette_intel.settings import IntelSettings


def country_name(code: str) -> str:
    country = pycountry.countries.get(alpha_2=code)
    return str(getattr(country, "common_name", country.name)) if country else code


class Places:
    def __init__(self, settings: IntelSettings) -> None:
        self._countries = _open(settings.country_database)
        self._networks = _open(settings.asn_database)

    def locate(self, record: Record) -> None:
        """Add the country and the network, where no reporter has given them."""
        if record.type != "ip":
            return
        address = record.value.partition("/")[0]
        if "country" not in record.metadata:
            given = self._countries and _country(_read(self._countries, address))
            if code := given or iptocc.country_code(address):
                record.metadata = record.metadata | {"country": code}
        if self._networks and "asn" not in record.metadata:
            number = _read(self._networks, address).get("autonomous_system_number")
            record.metadata = record.metadata | ({"asn": number} if number else {})


def _open(path: str | None) -> maxminddb.Reader | None:
    return maxminddb.open_database(path) if path else None


def _read(database: maxminddb.Reader, address: str) -> dict[str, Any]:
    with suppress(ValueError):  # an IPv6 address in an IPv4 database
        if isinstance(found := database.get(address), dict):
            return found
    return {}


def _country(found: dict[str, Any]) -> str | None:
    place: dict[str, str] = found.get("country") or found.get("registered_country") or {}
    return place.get("iso_code")

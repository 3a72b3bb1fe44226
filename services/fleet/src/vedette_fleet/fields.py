"""Validates fields that several routes take: indicators, addresses and tags."""

from vedette_fleet.settings import FleetSettings
from vedette_runtime.errors import Invalid
from vedette_schema.indicators import Indicator, InvalidIndicator, canonical, identify


def any_indicator(text: str, field: str) -> Indicator:
    try:
        return identify(text)
    except InvalidIndicator as error:
        raise Invalid(f"{field}: {error}") from None


def address_or_range(text: str, field: str) -> Indicator:
    try:
        return canonical("ip", text)
    except InvalidIndicator as error:
        raise Invalid(f"{field}: {error}") from None


def one_address(text: str, field: str) -> str:
    address = address_or_range(text, field)
    if address.is_range:
        raise Invalid(f"{field}: expected one address, not a range")
    return address.value


def checked_tags(tags: list[str], settings: FleetSettings) -> list[str]:
    if len(tags) > settings.max_tags:
        raise Invalid(f"tags: holds more than the limit of {settings.max_tags}")
    return list(dict.fromkeys(tags))

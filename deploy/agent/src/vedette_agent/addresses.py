"""Addresses and ranges in their canonical spelling."""

from collections.abc import Iterable

from vedette_schema import ip


def addresses(values: Iterable[str]) -> set[str]:
    """Other values, such as an allowlist's domains, are left out."""
    return {address for value in values if (address := ip.normalise(value))}

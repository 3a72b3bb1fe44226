"""Addresses and ranges in their canonical spelling."""

from collections.abc import Iterable

from vedette_schema import ip


def addresses(values: Iterable[str]) -> set[str]:
    """Other values, such as an allowlist's domains, are left out."""
    return {address for value in values if (address := ip.normalise(value))}


def supernets(address: str) -> set[str]:
    """An address, and every range around it."""
    return addresses(f"{address}/{bits}" for bits in range(129 if ":" in address else 33))

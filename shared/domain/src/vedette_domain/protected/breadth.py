"""Allowlist entries so wide that they are more often a slip than meant."""

from vedette_domain.protected.builtin import public_suffixes
from vedette_runtime.errors import Invalid
from vedette_schema.indicators import Indicator


def is_very_wide(indicator: Indicator) -> bool:
    """A public suffix, or more addresses than one organisation is usually given."""
    if indicator.is_range:
        address, _, prefix = indicator.value.partition("/")
        return int(prefix) < (32 if ":" in address else 16)
    return indicator.type == "domain" and public_suffixes().is_public(indicator.value)


def refusal(indicator: Indicator, unlisted: int) -> Invalid:
    what = "a very wide range" if indicator.is_range else "a public suffix"
    entries = f"{unlisted:,} {'entry' if unlisted == 1 else 'entries'}"
    return Invalid(
        f"value: {indicator.value} is {what}. Allowlisting it would unlist {entries} now, and all "
        'that is reported in it later. If you mean that, send "confirm": true.',
        "confirmation_required",
    )

"""Turns what an analyst types into what the indexes hold. No I/O."""

import re
from contextlib import suppress

from vedette_runtime.errors import Invalid
from vedette_schema.indicators import Indicator, InvalidIndicator, canonical, identify
from vedette_schema.refang import refang


def substring(text: str) -> str:
    """Text as it would stand in a stored value, in lower case."""
    if not (plain := refang(text)):
        raise Invalid("q: holds nothing to search for")
    # These have several spellings, which no part of one gives away.
    with suppress(InvalidIndicator):
        whole = identify(plain)
        if whole.type == "ip" or not plain.isascii() or (whole.type == "url" and "://" in plain):
            # A URL that stops at its host gains a slash, and would miss longer hosts and ports.
            return whole.value.lower().removesuffix("" if plain.endswith("/") else "/")
        if whole.type in ("hash", "cve"):
            return whole.value.lower()
    return plain.lower()


def is_range(text: str) -> bool:
    with suppress(InvalidIndicator):
        return identify(text).is_range
    return False


def parent(text: str) -> Indicator:
    """A range, an address or a domain, which may be a top-level one."""
    try:
        found = identify(text)
    except InvalidIndicator as error:
        with suppress(InvalidIndicator):
            under = canonical("domain", f"a.{refang(text).lstrip('*.')}")
            return Indicator("domain", under.value.removeprefix("a."))
        raise Invalid(f"within: {error}") from None
    if found.type not in ("ip", "domain"):
        raise Invalid("within: expected a range such as 203.0.113.0/24, or a domain")
    return found


def country(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2}", text.strip()):
        raise Invalid("country: expected a code of two letters, such as NL")
    return text.strip().upper()


def asn(text: str) -> str:
    if not (found := re.fullmatch(r"(?:AS ?)?([0-9]{1,10})", text.strip().upper())):
        raise Invalid("asn: expected a number, such as 64496 or AS64496")
    return str(int(found[1]))

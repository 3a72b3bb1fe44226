"""Tells a domain from a file or detection name, and a page from a link that only looks like one."""

import re
from functools import cache

from publicsuffixlist import PublicSuffixList

from vedette_schema.indicators import Indicator

# Reserved for examples, or used by malware outside the DNS.
_UNLISTED = {"example", "test", "invalid", "bit", "bazar", "i2p"}
_ROOT = re.compile(r"[a-z]+://[^/]+/")


def is_top_level(label: str) -> bool:
    return label in _UNLISTED or _suffixes().publicsuffix(f"a.co.{label}") is not None


def doubt(indicator: Indicator, written: str) -> str | None:
    """Why listing this would list something that the file does not mean."""
    if indicator.type == "domain" and not is_top_level(indicator.value.rpartition(".")[2]):
        return "has no top-level domain, so it may be a file name or a detection"
    if indicator.type == "url" and re.search(r"#!?/", written) and _ROOT.fullmatch(indicator.value):
        return "names its page only after the #, and the rest is the whole site"
    return None


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False, only_icann=True)

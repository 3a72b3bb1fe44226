"""Tells a domain from a file or detection name, and a page from a link that only looks like one."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from vedette_intel.intake.imports.files import remarks
from vedette_schema.indicators import Indicator, host_of
from vedette_schema.refang import is_defanged

# Reserved for examples, or used by malware outside the DNS.
_UNLISTED = {"example", "test", "invalid", "bit", "bazar", "i2p"}
_ROOT = re.compile(r"[a-z]+://[^/]+/")
_NAME = re.compile(r"\s*+\"?([\w.\[\]-]{1,253}[.\]]([A-Za-z][A-Za-z0-9]*+))(?![^\s,;\"])")
_DIGEST = re.compile(r"\s*+\"?[0-9a-fA-F]{32}")
_FILE_ENDING = re.compile(r"exe|dll|sys|bat|ps1|vbs|js|hta|lnk|msi|iso|rar|pdf|(?:doc|xls)[xm]?")


@lru_cache(maxsize=2048)
def is_top_level(label: str) -> bool:
    return label in _UNLISTED or _suffixes().publicsuffix(f"a.co.{label}") is not None


def doubt(indicator: Indicator, written: str) -> str | None:
    """Why listing this would list something that the file does not mean."""
    if indicator.type == "domain" and not is_top_level(indicator.value.rpartition(".")[2]):
        return "has no top-level domain, so it may be a file name or a detection"
    if indicator.type == "url" and re.search(r"#!?/", written) and _ROOT.fullmatch(indicator.value):
        return "names its page only after the #, and the rest is the whole site"
    return None


def may_be_file(name: str, written: str) -> bool:
    """Whether a name such as invoice.zip is written with nothing that makes it a domain."""
    is_extension = name.rpartition(".")[2] in remarks.EXTENSIONS
    return is_extension and not is_defanged(written) and not name.startswith("www.")


def include_files(head: list[str]) -> bool:
    """Whether a list that starts so is more than one of domains, and may name files too."""
    names = [(match[1], match[2].lower()) for match in map(_NAME.match, head) if match]
    # Whoever defangs domains leaves file names as they are.
    signs = sum(is_defanged(name) or bool(_FILE_ENDING.fullmatch(end)) for name, end in names)
    ambiguous = [end for name, end in names if may_be_file(name.lower(), name)]
    if domains := len(names) - signs - len(ambiguous):
        return 10 * signs > domains
    return bool(signs) or len(set(ambiguous)) > 1 or any(map(_DIGEST.match, head))


def is_host(host: Indicator, url: Indicator) -> bool:
    """Whether the URL is on this host or below it. A host may serve much that is innocent."""
    own = host_of(url.value) if url.type == "url" else None
    return own is not None and f".{own.value}".endswith(f".{host.value}")


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False, only_icann=True)

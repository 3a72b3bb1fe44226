"""The values that are protected out of the box.

The rules are narrow on purpose. A top site's subdomains and the large clouds' addresses are
left out, since real feeds show that attackers live there.
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

import msgspec
from publicsuffixlist import PublicSuffixList

from vedette_schema.indicators import SPECIAL_RANGES, IndicatorType
from vedette_schema.ranges import RangeSet

Part = Literal[
    "special",
    "resolvers",
    "cloudflare",
    "fastly",
    "googlebot",
    "empty-hashes",
    "public-suffixes",
    "top-sites",
]
PARTS: tuple[Part, ...] = get_args(Part)

_RESOLVERS = {
    "AdGuard": ("94.140.14.14", "94.140.15.15", "2a10:50c0::ad1:ff", "2a10:50c0::ad2:ff"),
    "Cloudflare": ("1.1.1.1", "1.0.0.1", "2606:4700:4700::1111", "2606:4700:4700::1001"),
    "Google": ("8.8.8.8", "8.8.4.4", "2001:4860:4860::8888", "2001:4860:4860::8844"),
    "OpenDNS": ("208.67.222.222", "208.67.220.220", "2620:119:35::35", "2620:119:53::53"),
    "Quad9": ("9.9.9.9", "149.112.112.112", "2620:fe::fe", "2620:fe::9"),
}
# Each of these parts has the name of its MISP warning list.
_NETWORKS: dict[Part, str] = {
    "cloudflare": "Cloudflare's network",
    "fastly": "Fastly's network",
    "googlebot": "Google's crawler",
}
_TOP_SITES = {
    "tranco10k": "one of Tranco's top 10,000 sites",
    "cisco_top10k": "one of Cisco Umbrella's top 10,000 sites",
}
# These are top sites too, but they are the first thing that people try to list.
_EXAMPLES = {"example.com", "example.net", "example.org"}
_EMPTY_FILES = {
    b"": "the hash of an empty file",
    b"\n": "the hash of a file that holds only a newline",
    b"\r\n": "the hash of a file that holds only a newline",
}
_ROOT_URL = re.compile(r"https?://([^/]+)/")


class Builtin:
    """The chosen parts of the built-in protection. `fingerprint` changes whenever they do."""

    def __init__(self, parts: Collection[Part]) -> None:
        self.ranges: list[tuple[str, str]] = list(_ranges(parts))
        self.domains: Mapping[str, str] = _top_sites() if "top-sites" in parts else {}
        self._hashes = _empty_hashes() if "empty-hashes" in parts else {}
        self._range_set = RangeSet(self.ranges)

        suffix_rules = _suffix_rules() if "public-suffixes" in parts else []
        self._suffixes = public_suffixes() if suffix_rules else None

        data = (sorted(set(parts)), self.ranges, self.domains, self._hashes, suffix_rules)
        self.fingerprint: str = hashlib.sha256(msgspec.json.encode(data)).hexdigest()[:16]

    def overlaps(self, value: str) -> bool:
        """Whether any part of an address or range is protected."""
        return self._range_set.overlaps(value)

    def reason(self, type: IndicatorType, value: str) -> str | None:
        """Why a canonical value is protected, or None. A range must be covered as a whole."""
        match type:
            case "ip":
                return self._range_set.covering(value)
            case "domain" if self._suffixes and self._suffixes.is_public(value):
                return "a public suffix"
            case "domain":
                return self.domains.get(value)
            case "url" if root := _ROOT_URL.fullmatch(value):
                return self.domains.get(root[1].removesuffix("."))
            case "hash":
                return self._hashes.get(value)
        return None


def _ranges(parts: Collection[Part]) -> Iterator[tuple[str, str]]:
    if "special" in parts:
        for text, name in SPECIAL_RANGES.items():
            yield text, f"{name} address space"
    if "resolvers" in parts:
        for operator, addresses in _RESOLVERS.items():
            for address in addresses:
                yield address, f"{operator}'s public DNS resolver"
    for part, reason in _NETWORKS.items():
        if part in parts:
            for text in _warning_list(part):
                yield text, reason


@cache
def _top_sites() -> dict[str, str]:
    sites: dict[str, str] = {}
    for list_name, reason in _TOP_SITES.items():
        for entry in _warning_list(list_name):
            name = entry.removeprefix("www.") if entry.count(".") > 1 else entry
            if name not in _EXAMPLES and name not in sites:
                sites[name] = sites[f"www.{name}"] = reason
    return sites


def _empty_hashes() -> dict[str, str]:
    return {
        hashlib.new(algorithm, content, usedforsecurity=False).hexdigest(): reason
        for content, reason in _EMPTY_FILES.items()
        for algorithm in ("md5", "sha1", "sha256", "sha512")
    }


@cache
def public_suffixes() -> PublicSuffixList:
    return PublicSuffixList(_suffix_rules(), accept_unknown=False, accept_encoded_idn=False)


@cache
def _suffix_rules() -> list[str]:
    # Encoding only the few rules that need it is much quicker than letting the library do all.
    source = resources.files("publicsuffixlist") / "public_suffix_list.dat"
    return [
        line if line.isascii() else line.encode("idna").decode()
        for line in source.read_text(encoding="utf-8").splitlines()
        if line and not line.startswith("//")
    ]


class _WarningList(msgspec.Struct):
    entries: list[str] = msgspec.field(name="list")


def _warning_list(name: str) -> list[str]:
    # The package's own loader reads every list that it ships, so only its files are used.
    package = find_spec("pymispwarninglists")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("pymispwarninglists is not installed")
    path = Path(package.origin).parent / "data/misp-warninglists/lists" / name / "list.json"
    return msgspec.json.decode(path.read_bytes(), type=_WarningList).entries

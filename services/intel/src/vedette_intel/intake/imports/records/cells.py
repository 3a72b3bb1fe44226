"""The indicators in one value of a structured file, given the type that the file declares."""

import re
from contextlib import suppress
from functools import lru_cache

from vedette_intel.intake.imports.files import ranges, tables
from vedette_intel.intake.imports.records import names
from vedette_schema.indicators import Indicator, InvalidIndicator, identify

_MAX_SHOWN = 80
_NOT_INDICATORS = re.compile(
    r"filename|path|regist|regkey|mutex|process|service|pipe|task|command|useragent|subject|yara"
    r"|sigma|snort|detection|signature|version|app(?:id|lication)?$|package|bundle|cert|x509|ssl"
    r"|tls|ja[34]|jarm|hassh|imphash|pehash|authenti|vhash|cdhash|ssdeep|fingerprint|link$"
    r"|reference|comment|^text$|^other$|string|attachment|directory|folder|user|password|wallet"
    r"|btc|bitcoin|pdb|^target|victim|whois|emaildst|messageid|sha224|sha384|^sha3|^sha512[0-9]"
    r"|^pattern|^name$|^hex$|library|module|script|executable|^dll$|software|pubkey|thumbprint"
    r"|writeup|blog|article|^reports?$|^analysis$|^sources?$"
)
# Publishers mix these up freely, as in a "domain" that is an address.
_ACCEPTED = {"domain": ("domain", "ip", "url"), "url": ("url", "domain", "ip")}
_SEPARATORS = re.compile(r"[\s,;|]+")
_NEXT_URL = re.compile(r"\s(?=[A-Za-z]{3,5}\[?:)")


def read(text: str, declared: str | None) -> list[Indicator]:
    """Raises InvalidIndicator if the text is none, or the declared type rules it out."""
    declared = declared[:_MAX_SHOWN] if declared else ""
    if "|" in declared:
        return _composite(text, declared)
    kind = _kind(declared)
    if kind == "never":
        raise InvalidIndicator(f"{shown(text)} has the type {shown(declared)}, which is not kept")
    found = _several(_unguarded(text))
    for each in found:
        if kind != "any" and each.type not in _ACCEPTED.get(kind, (kind,)):
            raise InvalidIndicator(f"{shown(text)} does not fit its type, {shown(declared)}")
        if doubt := names.doubt(each, text):
            raise InvalidIndicator(f"{shown(text)} {doubt}")
        if kind != "domain" and each.type == "domain" and names.may_be_file(each.value, text):
            raise InvalidIndicator(f"{shown(text)} may be the name of a file or a detection")
    return found


def guess(texts: list[str], declared: str | None) -> list[Indicator]:
    """The subject of a row whose columns have no known names: its first indicator."""
    declared = declared or next((text for text in texts[:3] if _is_type(text)), None)
    found: list[Indicator] = []
    filled = 0
    for at, text in enumerate(texts):
        if not found and ranges.ends(text):
            return read(text, declared)
        with suppress(InvalidIndicator):
            found += read(text, declared)
            is_pair = at == 1 and [each.type for each in found] == ["ip", "ip"]
            if is_pair and (block := ranges.unlabelled(texts)):
                return [block]
            filled += 1
    if not found:
        raise InvalidIndicator(f"{shown(', '.join(texts[:8]))} holds no indicator")
    types = [each.type for each in found]
    if len(found) > 2 and filled == len(texts) and len(set(types)) == 1:
        return found
    if types[:2] == ["ip", "ip"]:
        raise InvalidIndicator("it holds two addresses; name the bad one's column 'indicator'")
    # A file's name reads as a domain, and its hashes all stand for the same file.
    if "hash" in types and types[0] not in ("ip", "url"):
        return [each for each in found if each.type == "hash"]
    subject = next((each for each in found if each.type != "email"), found[0])
    return [next((each for each in found if names.is_host(subject, each)), subject)]


def shown(text: str) -> str:
    """Text from the file, short and printable enough for a message."""
    safe = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_MAX_SHOWN])
    return f'"{safe}{"..." if len(text) > _MAX_SHOWN else ""}"'


@lru_cache(maxsize=256)
def _kind(declared: str) -> str:
    declared = declared.removeprefix("Intel::")  # as in Zeek's files
    if kind := tables.kind(declared):
        return kind
    name = tables.key(declared)
    if _NOT_INDICATORS.search(name):
        return "never"
    return {"file": "hash", "sample": "hash", "vulnerability": "cve"}.get(name, "any")


def _is_type(text: str) -> bool:
    return len(text) <= 20 and "." not in text and "/" not in text and _kind(text) != "any"


def _composite(text: str, declared: str) -> list[Indicator]:
    """MISP's pairs, such as filename|md5, ip-dst|port and domain|ip."""
    first, second = declared.split("|")[:2]
    left, bar, right = text.rpartition("|")
    if not bar:
        return read(text, second if _kind(first) == "never" else first)
    if second == "port":
        ports = re.fullmatch(r"[0-9]{1,5}", right.strip())
        port = int(right) if ports and 0 < int(right) < 65536 else None
        return [Indicator(each.type, each.value, port) for each in read(left, first)]
    found: list[Indicator] = []
    for part, name in ((left, first), (right, second)):
        with suppress(InvalidIndicator):
            found += read(part, name)
    if not found:
        raise InvalidIndicator(f"{shown(text)} of the type {shown(declared)} holds no indicator")
    return found


def _unguarded(text: str) -> str:
    """Without what stops a spreadsheet from taking the text for a formula or a number."""
    text = text.strip()
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    return text[1:] if text.startswith("'") and not text.endswith("'") else text


def _several(text: str) -> list[Indicator]:
    # Commas and spaces may be part of a URL, so only another scheme ends one.
    if "/" in text and (first := _SEPARATORS.split(text, maxsplit=1)[0]) != text:
        with suppress(InvalidIndicator):
            if identify(first).type == "url":
                parts = _NEXT_URL.split(text)
                return [identify(p.rstrip().rstrip(",;") if parts[1:] else p) for p in parts]
    try:
        return [identify(text)]
    except InvalidIndicator:
        if ends := ranges.ends(text):
            return ranges.between(*ends)
        with suppress(InvalidIndicator):
            if found := [identify(part) for part in _SEPARATORS.split(text) if part]:
                return found
        raise

"""The canonical form of an indicator, in which all its spellings meet.

A canonical value identifies as its own type, so it is unique across types. It is printable ASCII
without white space, so it can stand on a line of any blocklist.
"""

import hashlib
import re
from collections.abc import Callable
from typing import Literal

import ada_url
import idna
import msgspec

from vedette_schema import ip
from vedette_schema.ip import SPECIAL_RANGES, is_public
from vedette_schema.refang import refang

__all__ = [
    "MAX_BYTES",
    "SPECIAL_RANGES",
    "Indicator",
    "IndicatorType",
    "InvalidIndicator",
    "canonical",
    "host_of",
    "identify",
    "is_public",
    "parents",
]

IndicatorType = Literal["ip", "domain", "hash", "url", "email", "cve"]

MAX_BYTES = 8192

_MAX_DOMAIN = 253
_MAX_SHOWN = 80
_HASH_LENGTHS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}
_HYPHENS = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# The last label starts with a letter, which keeps broken addresses such as 1.2.3 out.
_DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}+\.)++[a-z][a-z0-9-]{0,62}")
_DIGEST = re.compile(r"(?:[0-9a-f]{32}){1,2}|[0-9a-f]{40}|[0-9a-f]{128}")
_CVE = re.compile(r"CVE-[0-9]{4}-[0-9]{4,19}")
# No slash, or evil.example/a@b.example would be both a mailbox and a URL.
_MAILBOX = re.compile(r"[a-z0-9.!#$%&'*+=?^_`|~-]{1,64}")
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:/]*):([0-9]{1,5})")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_PREFIX_OR_MASK = re.compile(r"[ +-]?[0-9][0-9.]*(?:[\s,;#]|\Z)")


class InvalidIndicator(ValueError):
    """The text is no indicator, or not of the type asked for. The message is fit for a user."""


class Indicator(msgspec.Struct, frozen=True, gc=False):
    type: IndicatorType
    value: str
    port: int | None = None

    @property
    def is_range(self) -> bool:
        return self.type == "ip" and "/" in self.value


def canonical(type: IndicatorType, text: str) -> Indicator:
    """Read text as an indicator of the given type."""
    if (plain := _already_canonical(text)) and plain.type == type:
        return plain
    cleaned = _clean(text)
    if found := _READERS[type](cleaned):
        return found
    if other := _read_any(cleaned):
        raise _refusal(text, f"is {_NAMES[other.type]}, not {_NAMES[type]}")
    raise _refusal(text, f"is not {_NAMES[type]}")


def identify(text: str) -> Indicator:
    """Read text as an indicator of whichever type it is."""
    if found := _already_canonical(text) or _read_any(_clean(text)):
        return found
    raise _refusal(text, "is not an IP address, domain, hash, URL, e-mail address or CVE id")


def indicator_id(value: str) -> str:
    """The id of a canonical value. It is a digest, as real URLs are too long for an index."""
    return "ioc_" + hashlib.blake2b(value.encode(), digest_size=12).hexdigest()


def host_of(url: str) -> Indicator | None:
    """The address or domain in a canonical URL, without a port. None for a host like localhost."""
    try:
        return _read_host(ada_url.URL(url).hostname)
    except ValueError:
        return None


def parents(domain: str) -> list[str]:
    """The domains above this one that have two or more labels, nearest first."""
    if len(domain) > _MAX_DOMAIN:
        raise _refusal(domain, "is not a domain")
    labels = domain.split(".")
    return [".".join(labels[start:]) for start in range(1, len(labels) - 1)]


def _already_canonical(text: str) -> Indicator | None:
    """The fast path: nearly every line of a feed needs no cleaning."""
    if len(text) > _MAX_DOMAIN:
        return None
    if ip.IPV4.fullmatch(text):
        return Indicator("ip", text)
    if ":" in text:
        return Indicator("ip", text) if "/" not in text and ip.normalise(text) == text else None
    if "." in text:
        return Indicator("domain", text) if _DOMAIN.fullmatch(text) else None
    return Indicator("hash", text) if _DIGEST.fullmatch(text) else None


def _clean(text: str) -> str:
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        raise _refusal(text, f"is longer than {MAX_BYTES} bytes")
    cleaned = refang(text)
    if _CONTROL.search(cleaned):
        raise _refusal(text, "holds a line break or another character that cannot be printed")
    return cleaned


def _read_any(text: str) -> Indicator | None:
    if "/" in text:
        return _read_ip(text) or _read_url(text)
    return (
        _read_ip(text)
        or _read_hash(text)
        or _read_cve(text)
        or _read_email(text)
        or _read_domain(text)
    )


def _read_ip(text: str) -> Indicator | None:
    address, port = _split_port(text)
    if address.startswith("[") and address.endswith("]"):
        address = address[1:-1]
    value = ip.normalise(address)
    if value is None:
        return None
    _, _, prefix = value.partition("/")
    widest = 16 if ":" in value else 8
    if prefix and int(prefix) < widest:
        raise _refusal(text, f"is a range wider than /{widest}")
    return Indicator("ip", value, port)


def _read_domain(text: str) -> Indicator | None:
    name, port = _split_port(text)
    value = _domain_name(name.removeprefix("*." if name.startswith("*") else "."))
    return Indicator("domain", value, port) if value else None


def _read_hash(text: str) -> Indicator | None:
    algorithm, colon, digest = text.lower().rpartition(":")
    digest = digest.lstrip(" ")
    if colon and _HASH_LENGTHS.get(algorithm.replace("-", "")) != len(digest):
        return None
    return Indicator("hash", digest) if _DIGEST.fullmatch(digest) else None


def _read_cve(text: str) -> Indicator | None:
    value = text.upper().translate(_HYPHENS)
    return Indicator("cve", value) if _CVE.fullmatch(value) else None


def _read_email(text: str) -> Indicator | None:
    mailbox, at, name = text.partition("@")
    mailbox = mailbox.lower().removeprefix("mailto:")
    if at and _MAILBOX.fullmatch(mailbox) and (domain := _domain_name(name)):
        return Indicator("email", f"{mailbox}@{domain}")
    return None


def _read_url(text: str) -> Indicator | None:
    if not _SCHEME.match(text):
        # Without a scheme, only a proper host tells a URL from a file path or a broken range.
        authority, _, path = text.partition("/")
        host = _read_host(_split_port(authority)[0])
        if host is None or (host.type == "ip" and _PREFIX_OR_MASK.match(path)):
            return None
        text = f"http://{text}"
    value = _browser_form(text)
    if value is None:
        return None
    if len(value) > MAX_BYTES:
        raise _refusal(text, f"is longer than {MAX_BYTES} bytes once it is encoded")
    # Nested defanging, as in [[.]], would give a value that changes again when it is reread.
    if refang(value) != value or (value != text and _browser_form(value) != value):
        return None
    return Indicator("url", value)


def _browser_form(text: str) -> str | None:
    try:
        url = ada_url.URL(text)
        if not url.hostname:
            return None
        if url.scheme_type == ada_url.SchemeType.NOT_SPECIAL:
            # WHATWG leaves the host alone under a scheme that it does not know, such as tftp.
            url.hostname = ada_url.URL(f"http://{url.hostname}").hostname
    except ValueError:
        return None
    return url.href.partition("#")[0]


def _read_host(host: str) -> Indicator | None:
    bracketed = host.startswith("[") and host.endswith("]")
    if address := ip.normalise(host[1:-1] if bracketed else host):
        return Indicator("ip", address)
    domain = _domain_name(host)
    return Indicator("domain", domain) if domain else None


def _domain_name(name: str) -> str | None:
    if not name.isascii():
        # Not idna.encode: it refuses underscores and emoji, which browsers and attackers use.
        try:
            name = idna.uts46_remap(name, std3_rules=False)
        except ValueError:
            return None
        if len(name) > _MAX_DOMAIN:  # Punycode takes quadratic time.
            return None
        name = ".".join(
            label if label.isascii() else f"xn--{label.encode('punycode').decode()}"
            for label in name.split(".")
        )
    name = name.lower().removesuffix(".")
    return name if len(name) <= _MAX_DOMAIN and _DOMAIN.fullmatch(name) else None


def _split_port(text: str) -> tuple[str, int | None]:
    match = _HOST_AND_PORT.fullmatch(text)
    if match and 0 < int(match[2]) < 65536:
        return match[1], int(match[2])
    return text, None


def _refusal(text: str, cause: str) -> InvalidIndicator:
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_MAX_SHOWN])
    return InvalidIndicator(f'"{shown}{"..." if len(text) > _MAX_SHOWN else ""}" {cause}')


_READERS: dict[IndicatorType, Callable[[str], Indicator | None]] = {
    "ip": _read_ip,
    "domain": _read_domain,
    "hash": _read_hash,
    "url": _read_url,
    "email": _read_email,
    "cve": _read_cve,
}
_NAMES: dict[IndicatorType, str] = {
    "ip": "an IP address",
    "domain": "a domain",
    "hash": "a hash",
    "url": "a URL",
    "email": "an e-mail address",
    "cve": "a CVE id",
}

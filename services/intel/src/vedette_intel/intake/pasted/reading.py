"""Finds the indicators in pasted text. No I/O."""

import re
from collections.abc import Iterator
from contextlib import suppress

from vedette_intel.intake.imports.entry import Entry, NotReadable
from vedette_intel.intake.imports.readers import dispatch
from vedette_schema.indicators import Indicator, InvalidIndicator, identify
from vedette_schema.refang import refang

_IPV4 = re.compile(r"(?<![0-9])(?<![0-9]\.)[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?![0-9A-Za-z])")
_IPV6 = re.compile(r"(?<!\w)(?:[0-9a-fA-F]{0,4}+:){2,8}+[0-9a-fA-F]{0,4}+(?!\w)")
_NAME = re.compile(r"(?<![\w.-])[\w-]++(?:\.[\w-]++)++")
_HASH = re.compile(r"(?<![0-9A-Za-z])[0-9a-fA-F]{32,128}+(?![0-9A-Za-z])")


def stated(text: str) -> list[Indicator]:
    """What an import would take, which is nothing from a text that it refuses, such as a log."""
    lines = text.lstrip("\ufeff").splitlines()
    try:
        _, items = dispatch.read(lambda: iter(lines), None)
        return [item.indicator for item in items if isinstance(item, Entry)]
    except NotReadable:
        return []


def mentioned(text: str) -> list[Indicator]:
    """Every word with the form of an indicator, file names and innocent links among them."""
    found = []
    for word in dict.fromkeys(_words(text)):
        bare = word.lstrip("\ufeff({*").rstrip(".,;:!?)}*'")
        whole = _identified([bare if "]:" in bare else bare.strip("[]")])
        found += whole
        if not whole:
            # Logs join a value to its neighbours: unknown[192.0.2.1], outside:192.0.2.1/4444.
            plain = refang(word)
            for form in (_IPV4, _IPV6, _NAME, _HASH):
                found += _identified(form.findall(plain))
        elif whole[0].is_range and not whole[0].value.startswith(start := bare.split("/")[0]):
            found += _identified([start])  # in 192.0.2.1/22, the number may be a port
    return found


def _identified(texts: list[str]) -> list[Indicator]:
    found = []
    for text in texts:
        with suppress(InvalidIndicator):
            found.append(identify(text))
    return found


def _words(text: str) -> Iterator[str]:
    """Only a URL may hold the characters that part a log's or a table's fields."""
    for word in re.split(r"""[\s"<>|`]+""", text):
        start, scheme, rest = word.partition("://")
        *fields, last = re.split(r"[=,;'(]", start)
        yield from fields
        yield last + scheme + rest

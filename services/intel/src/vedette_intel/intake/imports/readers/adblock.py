"""Reads the rules of an adblock list that block a whole host."""

import re
from collections.abc import Iterable, Iterator

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_schema.indicators import Indicator, InvalidIndicator, identify
from vedette_schema.intel import Problem

_WHOLE_HOST = re.compile(r"\|\|([\w.\[\]-]++)\^\|?(?:\$(\S++))?")
_WHOLE_PAGES = {"all", "document", "doc"}
# Any other option narrows the rule to some requests, or cancels it.
_BROAD_OPTIONS = {*_WHOLE_PAGES, "important"}
# Beside an option for whole pages, these only block more.
_REQUEST_TYPES = {"popup", "subdocument", "frame", "script", "image", "xmlhttprequest", "xhr"}


def read(lines: Iterable[str]) -> Iterator[Item]:
    for number, line in enumerate(lines, start=1):
        rule = line.strip()
        if rule and not rule.startswith(("!", "#", "[")):
            try:
                yield Entry(_blocked(rule))
            except InvalidIndicator as error:
                yield Problem(number, str(error))


def _blocked(rule: str) -> Indicator:
    if rule.startswith("@@"):
        raise InvalidIndicator("the rule is an exception, which allows what it names")
    match = _WHOLE_HOST.fullmatch(rule.split(maxsplit=1)[0])
    if not match:
        raise InvalidIndicator("the rule is a pattern, not of the form ||name^")
    options = set(match[2].lower().split(",")) if match[2] else set()
    if options & _WHOLE_PAGES:
        options -= _REQUEST_TYPES
    if not options <= _BROAD_OPTIONS:
        raise InvalidIndicator("the rule's options keep it from blocking the whole host")
    indicator = identify(match[1])
    if indicator.type not in {"domain", "ip"}:
        raise InvalidIndicator("the rule names no host")
    return indicator

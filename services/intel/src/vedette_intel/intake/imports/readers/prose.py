"""Reads a report's hashes, its defanged values, and values that stand alone on a line."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Literal

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.records import names
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_schema.indicators import Indicator, InvalidIndicator, host_of, identify
from vedette_schema.intel import Problem
from vedette_schema.wire import Timestamp

Section = Literal["harmless", "other", "indicators", "unknown"]

# What a heading says of the lines below it. The first match decides.
_SECTIONS: dict[Section, re.Pattern[str]] = {
    "harmless": re.compile(r"\b(?:legitimate|benign|not malicious|false positive|allowlist)"),
    "other": re.compile(
        r"\b(?:references?|sources|reading|see|blog|more|contact|authors?|about|credits?"
        r"|versions?|file ?names?|detections?)\b"
    ),
    "indicators": re.compile(
        r"\b(?:url|domain|c2|c&c|network|infrastructure|payload|phishing|sender|ioc|indicator)s?\b"
    ),
}
_TITLE_LINES = 30
_DATELINE = re.compile(
    r"[\W_]*+(?:(?:report|publication|release|issue) date|date(?: published| issued)?|published"
    r"|issued|released|(?:last )?(?:updated|revised|modified))(?: on)?"
    # In `date = "…"`, a rule or a program sets a field, which does not date the file.
    r"[\s:*_|]++([^|*=]{6,40})[\s|*]*+",
    re.IGNORECASE,
)
_HEADING = re.compile(r"[#=]++\s|\*\*")
_BULLET = re.compile(r"(?:[-*+•>]++|[0-9]{1,3}[.)])\s++")
_COMMENT = re.compile(r"\s(?:[#;]|//)")
_WORD = re.compile(r"[^\s|`\"<>“”]+")
_MARKER = r"[\[({](?:\.|dot|@|at|:|://)[\])}]"
_DEFANGED = re.compile(rf"{_MARKER}|\b(?:hxxps?|fxp):", re.IGNORECASE)
_SPACED_MARKER = re.compile(rf" ({_MARKER}) ", re.IGNORECASE)
_LABEL = re.compile(r"\A[A-Za-z][\w&-]{0,20}[:=](?![/:])")
_HASH = re.compile(r"(?<![\w./\\{-])[0-9a-fA-F]{32,128}+(?![\w\\/-]|\.\w)")
_NOT_OF_A_FILE = re.compile(
    r"\b(?:serial|number|ja3s?|imphash|commit|mutex|key|id|guid|token|password)\W*\Z", re.IGNORECASE
)
# Top-level domains that are more often the ends of file names.
_EXTENSIONS = {"zip", "mov", "sh", "py", "pl", "pm", "md", "so", "rs", "ps", "cab", "one", "app"}
_EXTENSIONS |= {"java", "run", "pub", "cc", "ml", "tf", "ai", "data", "save", "services", "target"}


def read(lines: Iterable[str], calendar: Calendar) -> Iterator[Item]:
    lines = iter(lines)
    head = list(islice(lines, _TITLE_LINES))
    dated = _date(head, calendar)
    section: Section = "unknown"
    for number, line in enumerate(chain(head, lines), start=1):
        text = line.strip()
        bullet = _BULLET.match(text)
        body = text[bullet.end() :] if bullet else text
        marked = list(_marked(body))
        alone = None if marked else _alone(body)
        if not marked and not alone and not bullet:
            section = _section(text, section)
        for indicator in [alone] if alone else marked:
            if doubt := _doubt(indicator, body if alone else None, section):
                yield Problem(number, f'"{indicator.value[:80]}" {doubt}')
            else:
                yield Entry(indicator, dated=dated)


def _date(head: list[str], calendar: Calendar) -> Timestamp | None:
    """The latest date on which the report says that it was published or revised."""
    texts = (match[1].strip(" ._") for line in head if (match := _DATELINE.fullmatch(line)))
    moments = (calendar.read(text) for text in texts if any(map(str.isdigit, text)))
    return max(filter(None, moments), default=None)


def _section(text: str, present: Section) -> Section:
    """The section after a line with no indicator."""
    words = len(text.split())
    titled = _HEADING.match(text) or text.endswith(":") or text.isupper()
    if titled or words <= 3:
        lower = text.lower()
        for section, pattern in _SECTIONS.items():
            if pattern.search(lower):
                return section
    # A link after a sentence belongs to the sentence, not to the heading above it.
    # But a heading that warns holds until the next one.
    return "unknown" if titled or (words > 3 and present == "indicators") else present


def _marked(text: str) -> Iterator[Indicator]:
    """Hashes and defanged values, which cannot be mistaken wherever they stand."""
    text = _SPACED_MARKER.sub(r"\1", text.replace("\\[", "[").replace("\\]", "]"))
    for match in _WORD.finditer(text):
        word = match[0]
        if _DEFANGED.search(word):
            yield from _defanged(word)
        elif "://" not in word:
            for digest in _HASH.finditer(word):
                start = match.start() + digest.start()
                labelled = _NOT_OF_A_FILE.search(text[max(0, start - 20) : start])
                if not labelled and (indicator := _found(digest[0])):
                    yield indicator


def _defanged(word: str) -> Iterator[Indicator]:
    # The text of a Markdown link ends at its target. Only a URL holds commas and brackets.
    word = re.sub(r"\]\((?=http)", " ", word).partition(" ")[0]
    for part in [word] if "/" in word else re.split(r"[,;]|\((?=\w{4}|\w+\[)", word):
        part = part[1:-1] if part.startswith("_") and part.endswith("_") else part
        value = part.lstrip("([{*+'\u2018").rstrip(".,;:!?)]}*+'\u2019")
        if _DEFANGED.search(value) and (found := _found(value) or _found(_LABEL.sub("", value))):
            yield found


def _alone(text: str) -> Indicator | None:
    value = _COMMENT.split(text, maxsplit=1)[0].strip(" \t|`*+,;")
    return _found(value) if len(value.split()) == 1 else None


def _found(text: str) -> Indicator | None:
    try:
        indicator = identify(text)
    except InvalidIndicator:
        return None
    name = _name(indicator)
    return indicator if name is None or names.is_top_level(name.rpartition(".")[2]) else None


def _name(indicator: Indicator) -> str | None:
    """The domain in an indicator, if it has one."""
    if indicator.type == "url":
        host = host_of(indicator.value)
        return _name(host) if host else ""
    return indicator.value.rpartition("@")[2] if indicator.type in {"domain", "email"} else None


def _doubt(indicator: Indicator, alone_on: str | None, section: Section) -> str | None:
    """Why a value may be innocent. `alone_on` is its line, if it was taken only for being alone."""
    if section == "harmless":
        return "is under a heading that calls it harmless"
    if alone_on is None:
        return None
    if doubt := names.doubt(indicator, alone_on):
        return doubt
    if section == "other":
        return "is under a heading that is not about indicators"
    if (name := _name(indicator)) is None:
        return None
    if indicator.type == "domain":
        if name.rpartition(".")[2] in _EXTENSIONS:
            return "may be a file name"
        # Trojan.Agent.BR and com.example.shop end as domains do.
        written = alone_on.split()[0]
        if not (written.islower() or written.isupper()) or name.startswith(("com.", "org.")):
            return "may be the name of a detection or a program"
    is_address = indicator.type != "domain" or name.startswith("www.")
    if is_address and section != "indicators":
        return "may be a reference or the publisher's address"
    return None

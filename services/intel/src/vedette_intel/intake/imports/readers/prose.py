"""Reads a report's hashes, its defanged values, and values that stand alone on a line."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Literal

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.files import banners, ranges, remarks
from vedette_intel.intake.imports.records import names
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_intel.model import context
from vedette_schema.indicators import Indicator, InvalidIndicator, host_of, identify
from vedette_schema.intel import Problem
from vedette_schema.refang import MARKER, is_defanged
from vedette_schema.wire import Timestamp

Section = remarks.Caveat | Literal["other", "indicators", "unknown"]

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
_WORD = re.compile(r"[^\s|`\"<>“”„«»…\u2013\u2014\u3001\u3002\uff08\uff09\uff0c\uff1a\uff1b]+")
_SPACED_MARKER = re.compile(rf" {MARKER} |{MARKER}", re.IGNORECASE)
_QUOTED = re.compile(r"['\u2018]([^'\u2018\u2019]*+)['\u2019]")
_BEFORE_URL = re.compile(r"[^/]{0,80}?[(=:](?=[A-Za-z]{3,5}\[?:\]?//)")
_HOSTILE_LABEL = re.compile(r"\W*+(?:c2|c&c|attacker|malicious|payload|phishing)\b", re.IGNORECASE)
# A remark is set off from its value. Other words after one are the rest of a sentence.
_REMARK = re.compile(r"[\s`*]*+[(\[|#:\u2013\u2014-]")
_CONTEXT = 60  # characters on each side of a value
_WIDEST_RAGGED_RANGE = 256
_LABEL = re.compile(r"\A[A-Za-z][\w&-]{0,20}[:=](?![/:])")
_HASH = re.compile(r"(?<![\w./\\{-])[0-9a-fA-F]{32,128}+(?![\w\\/-]|\.\w)")
_NOT_OF_A_FILE = re.compile(
    r"(?:\b(?:serial|number|commit|mutex|key|id|guid|token|password|thumbprint"
    r"|(?:ja[34]s?|hassh|imphash|certificate|tls|ssl)"
    r"(?:[ _](?:hash|md5|sha-?1|sha-?256|fingerprint))*)"
    r"|\$\w*+ = (?=[\"{]))\W*\Z",  # a string in a YARA rule
    re.IGNORECASE,
)
# In a report, still more top-level domains are likely to be the ends of file names.
_EXTENSIONS = {*remarks.EXTENSIONS, "pl", "pm", "rs", "app", "run", "pub", "cc", "ml", "tf", "ai"}
_EXTENSIONS |= {"data", "save", "services", "target"}


def read(lines: Iterable[str], calendar: Calendar) -> Iterator[Item]:
    lines = iter(lines)
    head = list(islice(lines, _TITLE_LINES))
    dated, about = dateline(head, calendar), context.of(reports=_title(head))
    section: Section = "unknown"
    outline, defangs = remarks.Outline(), False
    spared: list[int] | None = None  # None outside a table
    for number, line in enumerate(chain(head, lines), start=1):
        text = line.strip()
        bullet = _BULLET.match(text)
        body = text[bullet.end() :] if bullet else text
        marked = list(_marked(body))
        alone = [] if marked else _alone(body)
        if not marked and not alone and not bullet:
            section = _section(text, section)
        outline.read(text)
        section = outline.caveat or section
        own = _labelled(body, section) if marked else section
        defangs = defangs or (bool(marked) and is_defanged(body))
        cells = text.strip("|").split("|") if "|" in text else []
        if not cells:
            spared = None
        elif spared is None:
            spared = [] if marked or alone else _innocent_columns(cells)
        innocent = _in_columns(cells, spared) if spared else set()
        for indicator, is_cleared in marked or alone:
            doubt = _doubt(indicator, body if alone else None, own, defangs=defangs)
            if doubt := remarks.HARMLESS if is_cleared or indicator in innocent else doubt:
                yield Problem(number, f'"{indicator.value[:80]}" {doubt}')
            else:
                yield Entry(indicator, dated=dated, about=about)


def _title(head: list[str]) -> list[str]:
    """The first line, if it reads as a title. A mail's header or a marking does not."""
    lines = (line.strip(" \t#=*_:") for line in head if not banners.may_mention(line))
    first = next(filter(None, lines), "")
    is_title = 2 <= len(first.split()) <= 25 and not first.endswith((".", ",")) and "@" not in first
    return [first] if is_title and not any(_marked(first)) and not _alone(first) else []


def dateline(head: list[str], calendar: Calendar) -> Timestamp | None:
    """The latest date on which the report says that it was published or revised."""
    top = head[:_TITLE_LINES]
    texts = (match[1].strip(" ._") for line in top if (match := _DATELINE.fullmatch(line)))
    moments = (calendar.read(text) for text in texts if any(map(str.isdigit, text)))
    return max(filter(None, moments), default=None)


def _section(text: str, present: Section) -> Section:
    """The section after a line with no indicator."""
    words = len(text.split())
    titled = _HEADING.match(text) or text.endswith(":") or text.isupper()
    if titled or words <= 3 or "(do not block)" in text.lower():
        lower, caveat = text.lower(), remarks.of_heading(text)
        if caveat and not _SECTIONS["harmless"].search(lower):
            return caveat
        for section, pattern in _SECTIONS.items():
            if pattern.search(lower):
                return section
    # A link after a sentence belongs to the sentence, not to the heading above it.
    # But a heading that warns holds until the next one.
    ends = words > 3 and present in ("indicators", "files", "fingerprints")
    return "unknown" if titled or ends else present


def _innocent_columns(header: list[str]) -> list[int]:
    return [at for at, name in enumerate(header) if remarks.is_innocent(name)]


def _in_columns(cells: list[str], columns: list[int]) -> set[Indicator]:
    texts = (cells[at] for at in columns if at < len(cells))
    return {found for text in texts for found, _ in (*_marked(text), *_alone(text))}


def _labelled(text: str, section: Section) -> Section:
    """The section for one line, whose label, as in `Victims: a, b`, outranks the heading."""
    label, colon, _ = text[:_CONTEXT].partition(": ")
    if not colon or is_defanged(label):
        return section
    if section == "victims" and _HOSTILE_LABEL.match(label):
        return "unknown"
    caveat = remarks.of_heading(label)
    # A fingerprint's label holds for one value, and files' hashes may follow.
    return caveat if caveat and caveat != "fingerprints" else section


def _marked(text: str) -> Iterator[tuple[Indicator, bool]]:
    """Hashes and defanged values, each with whether the words around it call it harmless."""
    text = text.replace("\\[", "[").replace("\\]", "]")
    text = _SPACED_MARKER.sub(lambda marker: marker[0].replace(" ", ""), text)
    for start, end, found in _places(text):
        before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
        is_remarked = _REMARK.match(after) is not None and remarks.clears(after)
        yield from ((each, is_remarked or remarks.clears_next(before)) for each in found)


def _places(text: str) -> Iterator[tuple[int, int, list[Indicator]]]:
    """The start and end of each range or word that holds indicators, in order."""
    at = 0
    for match in ranges.DASHED.finditer(text):
        if is_defanged(match[0]) and (blocks := _range(match[1], match[2])):
            yield from _words(text, at, match.start())
            yield match.start(), match.end(), blocks
            at = match.end()
    yield from _words(text, at, len(text))


def _words(text: str, start: int, end: int) -> Iterator[tuple[int, int, list[Indicator]]]:
    for match in _WORD.finditer(text, start, end):
        word = match[0]
        if is_defanged(word):
            yield match.start(), match.end(), list(_defanged(word))
        elif "://" not in word:
            for digest in _HASH.finditer(word):
                at = match.start() + digest.start()
                labelled = _NOT_OF_A_FILE.search(text[max(0, at - _CONTEXT) : at])
                if not labelled and (indicator := _found(digest[0])):
                    yield at, at + len(digest[0]), [indicator]


def _defanged(word: str) -> Iterator[Indicator]:
    for part in _parts(word):
        part = part[1:-1] if part.startswith("_") and part.endswith("_") else part
        value = part.lstrip("([{*+'\u2018").rstrip(".,;:!?)]}*+'\u2019")
        if is_defanged(value):
            value = value if _found(value) else _LABEL.sub("", value)
            # A slash between addresses means "and". Between names, it starts a path.
            found = [_found(each) for each in value.split("/", 16)]
            if not all(each and each.type == "ip" for each in found):
                found = [_found(value)]
            yield from filter(None, found)


def _parts(word: str) -> list[str]:
    """The pieces of a word that may each be a value, as in a call or a list with no blanks."""
    # The text of a Markdown link ends at its target.
    word = re.sub(r"\]\((?=http)", " ", word).partition(" ")[0]
    if "/" not in word:
        return re.split(r"[,;'\u2018\u2019]|\((?=\w{4}|\w+\[)", word)
    # Only a URL holds commas, quotes and brackets, unless they were opened before it.
    if re.match(r"[^/]*?['\u2018]", word) and (quoted := _QUOTED.findall(word)):
        return quoted
    if before := _BEFORE_URL.match(word):
        url = word[before.end() :]
        return [before[0][:-1], url.partition(")")[0] if before[0].endswith("(") else url]
    return [word]


def _alone(text: str) -> list[tuple[Indicator, bool]]:
    value, *comment = _COMMENT.split(text, maxsplit=1)
    value = value.strip(" \t|`*+,;")
    is_cleared = any(map(remarks.clears, comment))
    if match := ranges.DASHED.fullmatch(value):
        return [(block, is_cleared) for block in _range(match[1], match[2])]
    if len(value.split()) != 1:
        return []
    if ends := ranges.shortened(value):
        return [(block, is_cleared) for block in _range(*ends)]
    found = _found(value)
    return [(found, is_cleared)] if found else []


def _range(first: str, last: str) -> list[Indicator]:
    """Nothing if the dash may only part two addresses."""
    with suppress(InvalidIndicator):
        return ranges.between(first, last, _WIDEST_RAGGED_RANGE)
    return []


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


def _doubt(
    indicator: Indicator, alone_on: str | None, section: Section, *, defangs: bool
) -> str | None:
    """Why a value may be innocent. `alone_on` is its line, if it was taken only for being alone."""
    if doubt := remarks.doubt(indicator, section):
        return doubt
    if alone_on is None:
        return None
    if doubt := names.doubt(indicator, alone_on):
        return doubt
    if section == "other" or (section == "files" and indicator.type != "hash"):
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
    # Whoever defangs threats leaves their own address as it is.
    if is_address and (defangs or section != "indicators"):
        return "may be a reference or the publisher's address"
    return None

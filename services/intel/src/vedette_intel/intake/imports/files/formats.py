"""Tells a file's format from its first lines."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise

from vedette_intel.intake.imports.files import log_lines, ranges, tables
from vedette_schema.indicators import InvalidIndicator, identify
from vedette_schema.intel import ImportFormat
from vedette_schema.refang import refang

_HEAD_LINES = 300
_HEAD_CHARACTERS = 1024 * 1024

_COMMENT_MARKS = ("#", ";", "//", "!")
_HTML = re.compile(
    r"(?:(?:<\?xml[^>]*+>|<!--.*?-->)\s*+)*+"
    r"<(?:!doctype\s+html|html|head|body|title|meta|script|table|article)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
# A bracket also opens an IPv6 address, an adblock header and a Markdown link.
_JSON = re.compile(r'\{\s*+["}]|\[\s*+[\[{"\]]')
_ADBLOCK_HEADER = re.compile(r"\[(?:adblock|adguard|ublock)", re.IGNORECASE)
_ADBLOCK_RULE = re.compile(r"(?:\|\||@@)[^\s|]|[\w.,~-]++#[@?$]?#\S")
_ZONE_START = re.compile(r"\$(?:ORIGIN|TTL)\s|(?:\S++\s++){1,3}SOA\s++\S*\.", re.IGNORECASE)
_ZONE_RULE = re.compile(r"(?:\S++\s++){1,3}CNAME\s++(?:\*?\.|rpz-)", re.IGNORECASE)
_HOSTS_LINE = re.compile(
    r"(?:0|0\.0\.0\.0|127\.[0-9.]++|255\.255\.255\.255|::[01]?|f[ef]\w\w::\S*+)\s++[^\s#;]"
    r"|(?:address|server|local) ?= ?\"?/|local-(?:zone|data):|server:\Z"  # dnsmasq and Unbound
)
_REPORT_MARKUP = re.compile(r"```|\|===|(?:references?|sources?|links):?\Z", re.IGNORECASE)
_LINK = re.compile(r"https?://")
_COLUMN = re.compile(r"[\s,;#|]+")
_PUNCTUATION = re.compile(r"[\u2014\u2018-\u201f\u2026]")


class WebPage(ValueError):
    """The file is HTML. The message is fit for a user."""


def head(lines: Iterator[str]) -> list[str]:
    """Take enough lines to tell the format, and leave the rest."""
    taken: list[str] = []
    characters = 0
    for line in lines:
        taken.append(line)
        characters += len(line)
        if len(taken) == _HEAD_LINES or characters >= _HEAD_CHARACTERS:
            break
    return taken


def detect(head: list[str]) -> ImportFormat:
    """The format of a file that begins with these lines. STIX and MISP count as `json`."""
    refuse_web_page(head)
    lines = [line for line in map(str.strip, head) if line]
    data = [line for line in lines if not line.startswith(_COMMENT_MARKS)]
    if not data:
        return "adblock" if lines and lines[0].startswith("!") else "list"
    if _JSON.match("".join((code := _unfenced(data))[:2])):
        return "jsonl" if _has_records(code) else "json"
    if _ADBLOCK_HEADER.match(data[0]) or _most(data, _ADBLOCK_RULE.match):
        return "adblock"
    if _ZONE_START.match(data[0]) or _most(data, _ZONE_RULE.match):
        return "rpz"
    if _most(data, _HOSTS_LINE.match):
        return "hosts"
    if tables.layout(head):
        return "csv"
    return "text" if _is_prose(data) else "list"


def is_web_page(start: str) -> bool:
    return _HTML.match(start.lstrip()) is not None


def refuse_web_page(head: list[str]) -> None:
    if is_web_page("\n".join(head)):
        raise WebPage("the file is an HTML page, perhaps an error or a sign-in form")


def _most(lines: list[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(1 for line in lines if test(line)) > len(lines)


def _unfenced(data: list[str]) -> list[str]:
    """Without the opening of a Markdown code fence, if the fence holds all of the file."""
    is_fenced = data[0].startswith("```") and not any(line.startswith("```") for line in data[1:-1])
    return data[1:] if is_fenced else data


def _has_records(data: list[str]) -> bool:
    """Objects that follow each other with no comma between cannot be one document."""
    return any(one[0] + one[-1] == "{}" and other.startswith("{") for one, other in pairwise(data))


def _is_prose(data: list[str]) -> bool:
    """A list may have a title and a few bad lines, but a report has words throughout."""
    if any(map(_REPORT_MARKUP.match, data)) or _cites_a_link(data):
        return True
    others = [line for line in data if not _starts_with_indicator(line)]
    # A quoted line of an access log starts with an address, but is no entry.
    listed = sum(1 for line in data if _starts_with_indicator(line) and not log_lines.kind(line))
    worded = sum(1 for line in others if len(line.split(maxsplit=1)) > 1 or line.endswith(":"))
    return worded > listed or worded == listed > 1 or worded >= max(3, listed // 20)


def _cites_a_link(data: list[str]) -> bool:
    """Whether a sentence leads to a link, in a file that is not a list of links."""
    return not _most(data, _LINK.match) and any(
        _LINK.match(link) and len(before.split()) > 3 and not _starts_with_indicator(before)
        for before, link in pairwise(data)
    )


def _starts_with_indicator(line: str) -> bool:
    for text in (_COLUMN.split(line, maxsplit=1)[0], line):
        with suppress(InvalidIndicator):
            found = identify(text)
            # A word with a sentence's dash or quote would pass for an international domain.
            return found.type != "domain" or not _PUNCTUATION.search(refang(text))
    return ranges.ends(line) is not None

"""What holds for all of a file, wherever it stands: a TLP banner, and the order of its dates."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import msgspec

from vedette_intel.intake.imports.files import banners, formats, tables
from vedette_schema.intel import DateOrder, ImportFormat
from vedette_schema.markings import Tlp

_BATCH_LINES = 256
_SLICE, _OVERLAP = 50_000, 1000
_DATED_FORMATS = {"csv", "json", "jsonl", "text"}
_COMMENT_MARKS = ("#", "//", '"#', "```")
# Only at the start of a cell or after a label, so that the path of a URL settles nothing.
_DATE = re.compile(
    r"""(?:[\n\t,;|"']|: )\ *+
    (([0-9]{1,2})(?:/([0-9]{1,2})/(?:[0-9]{2}){1,2}|[-.]([0-9]{1,2})[-.][0-9]{4}))(?![\w/.-])""",
    re.VERBOSE,
)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"')


class FileSurvey(msgspec.Struct, frozen=True):
    tlp: Tlp | None = None
    doubtful: bool = False
    examples: dict[DateOrder, str] = {}  # for each order, a date that can be read in no other


def survey(lines: Iterable[str], format: ImportFormat) -> FileSurvey:
    lines = iter(lines)
    head = formats.head(lines)
    mentions = banners.Mentions()
    examples: dict[DateOrder, str] = {}
    titles, is_banner = _banner_lines(head, format)
    for line in titles:
        mentions.add(line)
    lines = chain(head, lines)
    # Searching many lines at once keeps this pass cheap beside the reading of a plain list.
    while batch := list(islice(lines, _BATCH_LINES)):
        text = "\n".join(batch)
        if banners.may_mention(text):
            for line in filter(is_banner, filter(banners.may_mention, batch)):
                mentions.add(line)
        if format in _DATED_FORMATS and len(examples) < 2:
            examples = _examples(f"\n{text}") | examples
    return FileSurvey(*mentions.found(), examples)


def _examples(text: str) -> dict[DateOrder, str]:
    found: dict[DateOrder, str] = {}
    for date, first, slashed, other in _dates(text.replace("\\/", "/")):
        one, two = int(first), int(slashed or other)
        if 0 < min(one, two) <= 12 < max(one, two) <= 31:
            found.setdefault("day-first" if one > two else "month-first", date)
    return found


def _dates(text: str) -> Iterator[tuple[str, ...]]:
    """Search in slices: a document may be one long line, and a search holds the GIL throughout."""
    for start in range(0, len(text), _SLICE):
        end = start + _SLICE
        matches = _DATE.finditer(text, start, end + _OVERLAP)
        yield from (match.groups("") for match in matches if match.start() < end)


def _banner_lines(head: list[str], format: ImportFormat) -> tuple[list[str], Callable[[str], bool]]:
    """The title lines, and a test for other lines whose marking would cover the whole file."""
    if format == "csv":
        layout = tables.layout(head) or tables.assumed(head)
        has_column = any(map(tables.is_marking, layout.columns))
        return head[: layout.preamble], lambda line: _is_caption(line, layout, has_column)
    if format == "jsonl":
        first = next((line for line in head if line.strip() and not _is_comment(line)), "")
        is_record = any(tables.kind(each) or tables.holds(each) for each in _QUOTED.findall(first))
        return [] if is_record else [first], _is_comment
    return [], _is_comment if format in ("json", "stix", "misp") else bool


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT_MARKS)


def _is_caption(line: str, layout: tables.Layout, has_column: bool) -> bool:
    if tables.is_comment(line):
        return True
    filled = [cell for part in line.split(layout.delimiter) if (cell := part.strip('" '))]
    if len(filled) < 2:
        return True
    is_row = has_column and len(filled) >= min(3, len(layout.columns))
    return not is_row and not any(tables.holds(cell) or tables.kind(cell) for cell in filled)

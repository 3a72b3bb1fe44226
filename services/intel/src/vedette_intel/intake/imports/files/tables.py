"""Whether a text file is a table, where its header is, and the cells of its rows."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

import msgspec

from vedette_intel.intake.imports.files import ranges
from vedette_schema.indicators import InvalidIndicator, identify

HEAD_LINES = 300
DELIMITERS = "\t,;|"

_MAX_TITLE_ROWS = 12
_MAX_CELL_LINES = 100
_MAX_NAME = 80
_SINKHOLES = {"0.0.0.0", "127.0.0.1", "::", "::1"}
_SEPARATOR = re.compile(r'"?sep=([\t,;|])"?[\t,;| ]*', re.IGNORECASE)
_COMMENT = re.compile(r'\s*(?:#fields[\t,;|]|#+|//|```|;+ (?=\w))|"#')
_PLAIN_CELL = re.compile(r"[A-Za-z][\w -]*|[0-9]{4}-[0-9]{2}-[0-9]{2}.*|")
_DIGEST = r"(?:md5|sha(?:1|256|512)?)"
_KINDS = {
    "any": r"(?:indicator|ioc|observable|artifact|artefact)s?(?:value)?|values?|pieces"
    r"|indicators?ofcompromise|c2s?|(?:ip|domain|url|host)s?(?:or)?(?:ip|domain|url|host)s?",
    "ip": r"(?:src|source|dst|dest|destination|remote|attacker|c2|malicious)?"
    r"ip(?:v[46])?(?:s|addr|address|addresses|range|port|src|dst)?|cidrs?|netblock|subnet",
    "domain": r"(?:c2|malicious|phishing)?(?:domain(?:name)?|host(?:name)?|fqdn)s?",
    "url": r"(?:c2|malicious|phish|phishing|malware|payload)?ur[li]s?",
    "hash": rf"(?:file|sample)?(?:hash(?:es)?(?:value|{_DIGEST})?|{_DIGEST}(?:hash(?:es)?|sum|s)?)",
    "email": r"(?:sender)?email(?:s|addr|address|addresses|src)?|sender",
    "cve": r"cve(?:id)?s?",
}
_MARKING = re.compile(
    r"\w*(?:tlp|trafficlight(?:protocol)?)(?:v?[12]0?)?"
    r"(?:level|marking|label|classification|colou?r|value|name|code|tag|status|rating)?"
)
_FINGERPRINT = re.compile(r"(?:ja[34]s?|jarm|hassh|imphash)(?:md5|hash|digest|fingerprint)?")
_KIND = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in _KINDS.items()))


class Layout(msgspec.Struct, frozen=True):
    delimiter: str
    preamble: int = 0  # The number of lines up to and including the header.
    columns: list[str] = []


@lru_cache(maxsize=1024)
def _key(name: str) -> str:
    return re.sub(r"\([^()]*\)|[\W_]", "", name.lower())


def key(name: str) -> str:
    """A column's name, without the case, punctuation and remarks that publishers vary."""
    return _key(name[:_MAX_NAME])


def kind(name: str) -> str | None:
    """The type of indicator that a column of this name holds, "any", or None."""
    match = _KIND.fullmatch(key(name))
    return match.lastgroup if match else None


def is_marking(name: str) -> bool:
    """Whether a column of this name holds a TLP marking."""
    return _is_marking(name[:_MAX_NAME])


@lru_cache(maxsize=1024)
def _is_marking(name: str) -> bool:
    return _MARKING.fullmatch(_key(name)) is not None


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def assumed(head: list[str]) -> Layout:
    """For a file that the caller says is a table, though it does not look like one."""
    return Layout(max(DELIMITERS, key=lambda d: sum(d in line for line in head)))


def layout(head: list[str]) -> Layout | None:
    """How the file that starts with these lines is laid out, or None if it is no table."""
    head = head[:HEAD_LINES]
    first = next((line.strip(" ") for line in head if line.strip()), "")
    declared = _SEPARATOR.fullmatch(first)
    found = [each for d in (declared[1] if declared else DELIMITERS) if (each := _layout(head, d))]
    if found:
        return max(found, key=lambda each: (any(map(kind, each.columns)), len(each.columns)))
    return Layout(declared[1], 1) if declared else _single_column(head)


def rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's first line number and its cells, which are None if its quotes are broken.

    Comments and empty rows are left out.
    """
    numbered = enumerate(lines, start=1)
    ahead: deque[tuple[int, str]] = deque()
    while taken := ahead.popleft() if ahead else next(numbered, None):
        number, line = taken
        if _COMMENT.match(line):
            continue
        cells = _cells(line, delimiter)
        if cells is None and line.count('"') % 2:
            # Looking only so far ahead keeps one stray quote from swallowing the file.
            ahead.extend(islice(numbered, _MAX_CELL_LINES - len(ahead)))
            cells = _continued(line, ahead, delimiter)
        if cells is None or any(cells):
            yield number, cells


def _continued(line: str, ahead: deque[tuple[int, str]], delimiter: str) -> list[str] | None:
    """A row with line breaks in a quoted cell. Its further lines are taken from `ahead`."""
    parts = [line]
    for _, following in ahead:
        parts.append(following)
        if following.count('"') % 2:
            if cells := _cells("\n".join(parts), delimiter):
                for _ in parts[1:]:
                    ahead.popleft()
            return cells
    return None


def _cells(line: str, delimiter: str) -> list[str] | None:
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    # A blank after a closing quote is harmless, but only where all the quotes are paired.
    strict = "\n" in line or line.count('"') % 2 == 1
    try:
        reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=strict)
        return [cell.strip() for cell in next(reader)]
    except csv.Error:
        return None


def _layout(head: list[str], delimiter: str) -> Layout | None:
    body = [(number, cells) for number, cells in rows(head, delimiter) if cells]
    start = next((at for at, (_, cells) in enumerate(body) if any(map(holds, cells))), len(body))
    data = [cells for _, cells in body[start:]]
    end = body[start][0] - 1 if data else len(head)
    # A Markdown table belongs to a report, whose other tables have other columns.
    if any(line.startswith("|") and line.rstrip().endswith("|") for line in head[end : end + 1]):
        return None
    header = _header(head[:end], delimiter, data[0] if data else None)
    if header is None:
        return Layout(delimiter) if _is_bare_table(data, len(body), delimiter) else None
    number, columns = header
    titles = sum(at < number for at, _ in body)
    below = [cells for at, cells in body if at > number]
    commented = _COMMENT.match(head[number - 1]) is not None
    counted = len(columns) == 2 and "port" not in key(columns[1])
    if commented and counted and all(cells[-1].isdigit() for cells in data):
        return None
    if titles > _MAX_TITLE_ROWS or (commented and not data):
        return None
    if any(map(kind, columns)):
        certain = not titles and not commented and all(len(c.split()) <= 4 for c in columns)
        fits = certain or _most([len(cells) > 1 for cells in below], 0.8)
    else:
        fits = _most([len(cells) == len(columns) for cells in below], 0.9)
    return Layout(delimiter, number, columns) if fits else None


def _header(
    lines: list[str], delimiter: str, first_row: list[str] | None
) -> tuple[int, list[str]] | None:
    """The number and cells of the line most like a header. A title fills fewer cells."""
    best, best_rank = None, (False, 0)
    for number, line in enumerate(lines, start=1):
        comment = _COMMENT.match(line)
        # In "#,Indicator" the sign names a column of row numbers.
        numbered = line.startswith(("#" + delimiter, '"#"'))
        cells = _cells(line[comment.end() :] if comment and not numbered else line, delimiter) or []
        filled = sum(map(bool, cells))
        if filled < 2 or any(len(cell) > _MAX_NAME for cell in cells):
            continue
        # In "domain,n/a" above "domain,evil.example", the first cell gives the row's type.
        named = any(
            kind(cell) and not (first_row and at < len(first_row) and kind(first_row[at]))
            for at, cell in enumerate(cells)
        )
        named = named or any(_FINGERPRINT.fullmatch(key(cell)) for cell in cells)
        aligned = first_row is not None and len(cells) == len(first_row)
        if not named and any(map(kind, cells)):
            named = any(key(cell).endswith("type") for cell in cells)
            aligned = False
        plausible = named and aligned if comment and not numbered else named or aligned
        if plausible and (named, filled) > best_rank:
            best, best_rank = (number, cells), (named, filled)
    return best


def _is_bare_table(data: list[list[str]], row_count: int, delimiter: str) -> bool:
    """Whether rows without a header are a table that the readers of lists would misread."""
    if not data or len(first := data[0]) < 2:
        return False
    if first[0] in _SINKHOLES or "CNAME" in (cell.upper() for cell in first):
        return False
    if sum(len(cells) > 1 and any(map(holds, cells)) for cells in data) < 0.6 * row_count:
        return False
    if not _most([len(cells) > 1 for cells in data], 0.9):
        return False
    if not all(holds(cells[0]) for cells in data):
        return True
    if any(cell.startswith(("#", "//")) for cell in first[1:2]):
        return False
    if delimiter != "\t" and any("/" in cells[0].rstrip("/0123456789") for cells in data):
        # The delimiter may be part of a URL, unless the same sort of cell follows in every row.
        return (
            len(data) > 1
            and all(
                len(cells) == len(first) and (cells[1].isdigit() or _is_plain(cells[1]))
                for cells in data
            )
            and any(not cell.isdigit() for cell in first[1:])
        )
    return len(first) > 2 or holds(first[1])


def _is_plain(cell: str) -> bool:
    return bool(_PLAIN_CELL.fullmatch(cell)) or (cell[:1].isdigit() and holds(cell))


def _single_column(head: list[str]) -> Layout | None:
    body = [(number, cells) for number, cells in rows(head, "\t") if cells]
    for at, (number, cells) in enumerate(body[:_MAX_TITLE_ROWS]):
        if holds(cells[0]):
            break
        if len(cells) == 1 and kind(cells[0]):
            below = [len(rest) == 1 and holds(rest[0]) for _, rest in body[at + 1 :]]
            if below[:1] == [True] and _most(below, 0.9):
                return Layout("\t", number, cells)
    return None


def holds(cell: str) -> bool:
    """Whether the cell is an indicator or a range, or starts a run of hashes."""
    if cell.lower().endswith(".tlp"):  # the name of a nested field, which looks like a domain
        return False
    try:
        return bool(identify(cell)) and " " not in cell.partition("/")[2].strip()
    except InvalidIndicator:
        if ends := ranges.ends(cell):
            return cell.startswith(ends[0])
        return re.fullmatch(r"(?:[0-9a-fA-F]{32,128}+[\s,;|]*+){2,}", cell) is not None and (
            re.search(r"[\s,;|]", cell) is not None
        )


def _most(verdicts: list[bool], share: float) -> bool:
    return bool(verdicts) and sum(verdicts) >= share * len(verdicts)

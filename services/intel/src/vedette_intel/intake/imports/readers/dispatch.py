"""Chooses the reader for a file."""

from collections.abc import Callable, Iterator
from itertools import chain

from vedette_intel.intake.imports.entry import Item, Marking, Unsupported
from vedette_intel.intake.imports.files import formats
from vedette_intel.intake.imports.files.file_survey import survey
from vedette_intel.intake.imports.readers import (
    adblock,
    detection_rules,
    documents,
    hosts,
    innocent_files,
    json_lines,
    plain,
    prose,
    rpz,
    table,
)
from vedette_intel.intake.imports.records import markings
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_schema.intel import DateOrder, ImportFormat

# These are parsed whole, in memory. The others stream.
DOCUMENT_FORMATS: frozenset[ImportFormat] = frozenset({"json", "stix", "misp"})

_LIST_READERS: dict[ImportFormat, Callable[[Iterator[str]], Iterator[Item]]] = {
    "list": plain.read,
    "hosts": hosts.read,
    "adblock": adblock.read,
    "rpz": rpz.read,
}
_DATED_READERS: dict[ImportFormat, Callable[[Iterator[str], Calendar], Iterator[Item]]] = {
    "csv": table.read,
    "jsonl": json_lines.read,
    "text": prose.read,
}


def read(
    lines: Callable[[], Iterator[str]], given: ImportFormat | None, dates: DateOrder | None = None
) -> tuple[ImportFormat, Iterator[Item]]:
    """The file's format and contents. Each call of `lines` starts the file again."""
    head = formats.head(lines())
    refuse_unsupported(head)
    format = given or formats.detect(head)
    innocent_files.screen_head(head, format)
    whole = survey(lines(), format)
    calendar = Calendar(dates, whole.examples)
    if format in DOCUMENT_FORMATS:
        format, items = documents.read("\n".join(lines()), given, calendar)
    elif format in _DATED_READERS:
        items = _DATED_READERS[format](detection_rules.without_references(lines()), calendar)
    else:
        items = _LIST_READERS[format](lines())
    if whole.tlp or whole.doubtful:
        items = markings.applied(Marking(whole.tlp, whole.doubtful), items)
    return format, chain(items, calendar.notices())


def refuse_unsupported(head: list[str]) -> None:
    try:
        formats.refuse_web_page(head)
    except formats.WebPage as error:
        raise Unsupported(str(error)) from None
    detection_rules.refuse(head)

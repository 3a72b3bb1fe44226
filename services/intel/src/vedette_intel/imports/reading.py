"""Chooses the reader for a file."""

from collections.abc import Callable, Iterator

from vedette_intel.imports import adblock, documents, hosts, json_lines, plain, prose, rpz, table
from vedette_intel.imports.entry import Item, NotReadable
from vedette_schema import formats
from vedette_schema.intel import DateOrder, ImportFormat

# These are parsed whole, in memory. The others stream.
DOCUMENT_FORMATS: frozenset[ImportFormat] = frozenset({"json", "stix", "misp"})

_LINE_READERS: dict[ImportFormat, Callable[[Iterator[str]], Iterator[Item]]] = {
    "list": plain.read,
    "hosts": hosts.read,
    "adblock": adblock.read,
    "rpz": rpz.read,
    "csv": table.read,
    "jsonl": json_lines.read,
    "text": prose.read,
}


def read(
    lines: Callable[[], Iterator[str]], given: ImportFormat | None, dates: DateOrder | None = None
) -> tuple[ImportFormat, Iterator[Item]]:
    """The file's format and contents. Each call of `lines` starts the file again."""
    head = formats.head(lines())
    try:
        formats.refuse_web_page(head)
    except formats.WebPage as error:
        raise NotReadable(str(error)) from None
    format = given or formats.detect(head)
    if format in DOCUMENT_FORMATS:
        return documents.read("\n".join(lines()), given)
    return format, _LINE_READERS[format](lines())

"""A file that waits on disk, and the survey that checks all of it before anything is stored."""

import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from typing import IO

import msgspec

from vedette_intel.imports import reading
from vedette_intel.imports.distinct import Distinct
from vedette_intel.imports.entry import Entry, Item, Notice, NotReadable, Withdrawal
from vedette_intel.protection.rules import Protection
from vedette_intel.settings import IntelSettings
from vedette_runtime.errors import Invalid, TooLarge
from vedette_schema import formats, text
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import ImportFormat, ImportOptions, ImportResult, Problem

_MAX_PROBLEMS = 100


class Survey(msgspec.Struct):
    result: ImportResult  # without `new` and `updated`
    present: dict[str, Distinct]  # by type

    def holds(self, indicator_id: str) -> bool:
        return any(indicator_id in each for each in self.present.values())


class Upload:
    """Its methods read the file and take long, so call them from a thread."""

    def __init__(self, file: IO[bytes], options: ImportOptions, settings: IntelSettings) -> None:
        self._file = file
        self._given, self._dates = options.format, options.dates
        self._limit = settings.max_import_bytes
        self._document_limit = settings.max_document_bytes

    def survey(self, protection: Protection) -> Survey:
        try:
            self._narrow_limit()
            return _survey(*reading.read(self._lines, self._given, self._dates), protection)
        except text.FileTooLarge as error:
            raise TooLarge(f"Nothing was stored: {error}.") from None
        except (text.UnreadableFile, NotReadable) as error:
            raise Invalid(
                f"Nothing was stored: {str(error).rstrip('.')}.", "unreadable_file"
            ) from None

    def entries(self) -> Iterator[Entry]:
        _, items = reading.read(self._lines, self._given, self._dates)
        yield from (item for item in items if isinstance(item, Entry))

    def _narrow_limit(self) -> None:
        """A whole document is held in memory, so it may not be as large."""
        with suppress(formats.WebPage):  # reading says so
            kind = self._given or formats.detect(formats.head(self._lines()))
            if kind in reading.DOCUMENT_FORMATS:
                self._limit = min(self._limit, self._document_limit)
        # Sizes first, which is far quicker than finding them out while parsing.
        for _ in self._lines():
            pass

    def _lines(self) -> Iterator[str]:
        # A whole document may be one line.
        return text.lines(
            self._blocks(), self._limit, max(self._document_limit, text.MAX_LINE_CHARACTERS)
        )

    def _blocks(self) -> Iterator[bytes]:
        offset = 0
        while self._file.seek(offset) == offset and (block := self._file.read(65_536)):
            offset += len(block)
            yield block


@asynccontextmanager
async def receive(
    chunks: AsyncIterator[bytes], options: ImportOptions, settings: IntelSettings
) -> AsyncIterator[Upload]:
    with tempfile.SpooledTemporaryFile(max_size=4 * 1024 * 1024) as file:
        async for chunk in chunks:
            file.write(chunk)
        yield Upload(file, options, settings)


def _survey(kind: ImportFormat, items: Iterator[Item], protection: Protection) -> Survey:
    result, protected = ImportResult(kind, 0, 0, 0, {}, 0, 0, []), Distinct()
    present: defaultdict[str, Distinct] = defaultdict(Distinct)
    for item in items:
        if isinstance(item, Problem):
            result.skipped += 1
            result.problems += [item][: _MAX_PROBLEMS - len(result.problems)]
            continue
        if isinstance(item, Notice):
            result.warnings.append(item.text)
            continue
        if isinstance(item, Withdrawal):
            result.withdrawn += 1
            continue
        found, result.received = item.indicator, result.received + 1
        present[found.type].add(own_id := indicator_id(found.value))
        if protection.reason(found.type, found.value):
            protected.add(own_id)
    if not result.received:
        first = "".join(f" Line {each.line}: {each.cause}" for each in result.problems[:1])
        raise Invalid(f"The file, read as {kind}, holds no indicator.{first}", "nothing_to_import")
    result.by_type = {name: len(each) for name, each in present.items()}
    result.protected = len(protected)
    return Survey(result, dict(present))

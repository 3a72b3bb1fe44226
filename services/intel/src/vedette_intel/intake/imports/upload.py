"""A received file, read within the limits of an import."""

import hashlib
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, TypeVar

from vedette_intel.intake.imports.entry import Entry, NotReadable, Withdrawal
from vedette_intel.intake.imports.files import formats, text
from vedette_intel.intake.imports.readers import dispatch, documents
from vedette_intel.intake.imports.survey import Survey
from vedette_intel.model.protection import Protection
from vedette_intel.settings import IntelSettings
from vedette_runtime.errors import Invalid, TooLarge
from vedette_schema.intel import ImportOptions
from vedette_schema.wire import Timestamp

T = TypeVar("T")


class Upload:
    """Its methods read the file and take long, so call them from a thread."""

    def __init__(self, file: IO[bytes], options: ImportOptions, settings: IntelSettings) -> None:
        self._file = file
        self._text = text.TextFile(file, settings.max_import_bytes)
        self._options = options
        self._given, self._dates = options.format, options.dates
        self._document_limit = settings.max_document_bytes
        self._max_entries = settings.max_import_entries

    def survey(self, protection: Protection, now: Timestamp) -> Survey:
        try:
            return self._survey(protection, now)
        except (text.UnreadableFile, NotReadable) as error:
            # The traceback's frames hold the parsed document, and would keep it in memory.
            traceback.clear_frames(error.__traceback__)
            message = f"Nothing was stored: {str(error).rstrip('.')}."
            if isinstance(error, text.FileTooLarge):
                raise TooLarge(message) from None
            raise Invalid(message, "unreadable_file") from None

    def _survey(self, protection: Protection, now: Timestamp) -> Survey:
        self._refuse_crowded_lines()
        self._narrow_limit()
        kind, items = dispatch.read(self._lines, self._given, self._dates)
        return Survey(
            kind, self._until_cancelled(items), self._options, protection, now, self._max_entries
        )

    def entries(self) -> Iterator[Entry | Withdrawal]:
        _, items = dispatch.read(self._lines, self._given, self._dates)
        yield from (item for item in items if isinstance(item, Entry | Withdrawal))

    def heads(self) -> list[list[str]]:
        return [formats.head(self._lines())]

    def digest(self) -> str:
        hashed = hashlib.sha256()
        self._file.seek(0)
        while block := self._file.read(65_536):
            hashed.update(block)
        return hashed.hexdigest()[:12]

    def cancel(self) -> None:
        """Have the thread that surveys it stop at its next block or record."""
        self._text.cancelled = True

    def _until_cancelled(self, items: Iterator[T]) -> Iterator[T]:
        for item in items:
            if self._text.cancelled:
                raise NotReadable("the import was cancelled")
            yield item

    def _refuse_crowded_lines(self) -> None:
        """Refuse a line of too many values before joining it, which would stall other threads."""
        values = 0
        for piece in self._text.pieces():
            _, newline, rest = piece.rpartition("\n")
            values = documents.counted(rest, 0 if newline else values)

    def _narrow_limit(self) -> None:
        """A whole document is held in memory, so it may not be as large."""
        with suppress(formats.WebPage):  # `dispatch.read` refuses it later
            kind = self._given or formats.detect(formats.head(self._lines()))
            if kind in dispatch.DOCUMENT_FORMATS:
                self._text.max_bytes = min(self._text.max_bytes, self._document_limit)
        # Check the sizes now: it is far quicker than finding a fault halfway through parsing.
        for _ in self._lines():
            pass

    def _lines(self) -> Iterator[str]:
        # A whole document may be one line.
        return self._text.lines(max(self._document_limit, text.MAX_LINE_CHARACTERS))

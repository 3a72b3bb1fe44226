"""A received file, read within the limits of an import."""

import hashlib
import traceback
from collections.abc import Iterator
from typing import IO, TypeVar

from vedette_intel.intake.imports.contents import Contents
from vedette_intel.intake.imports.entry import Entry, NotReadable, Withdrawal
from vedette_intel.intake.imports.files import formats, text
from vedette_intel.intake.imports.survey import Survey
from vedette_intel.model.protection import Protection
from vedette_intel.settings import IntelSettings
from vedette_runtime.errors import Invalid, TooLarge
from vedette_schema.intel import ImportOptions
from vedette_schema.wire import Timestamp

T = TypeVar("T")


class Upload:
    """Its methods read the file and take long, so call them from a thread."""

    def __init__(
        self,
        file: IO[bytes],
        options: ImportOptions,
        settings: IntelSettings,
        *,
        web_pages: bool = False,
        name: str = "",
    ) -> None:
        """With `web_pages`, HTML is read as a report. From a feed, it is an error page."""
        self._file = file
        self._contents = Contents(file, options, settings, name)
        self._options, self._web_pages = options, web_pages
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
        self._contents.open(web_pages=self._web_pages)
        kind, items = self._contents.read()
        return Survey(
            kind, self._until_cancelled(items), self._options, protection, now, self._max_entries
        )

    def entries(self) -> Iterator[Entry | Withdrawal]:
        _, items = self._contents.read()
        yield from (item for item in items if isinstance(item, Entry | Withdrawal))

    def heads(self) -> list[list[str]]:
        return [formats.head(each.lines()) for each in self._contents.texts]

    def digest(self) -> str:
        hashed = hashlib.sha256()
        self._file.seek(0)
        while block := self._file.read(65_536):
            hashed.update(block)
        return hashed.hexdigest()[:12]

    def cancel(self) -> None:
        """Have the thread that surveys it stop at its next block or record."""
        self._contents.cancel()

    def _until_cancelled(self, items: Iterator[T]) -> Iterator[T]:
        for item in items:
            if self._contents.cancelled:
                raise NotReadable("the import was cancelled")
            yield item

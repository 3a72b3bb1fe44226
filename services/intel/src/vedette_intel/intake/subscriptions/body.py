"""A downloaded or gathered file."""

import hashlib
from collections.abc import Iterator
from typing import IO, Any

from vedette_intel.intake.imports.entry import NotReadable
from vedette_intel.intake.imports.files import formats, text
from vedette_intel.intake.imports.readers import documents
from vedette_intel.settings import IntelSettings


class Body:
    """Its methods read the file and take long, so call them from a thread."""

    def __init__(self, file: IO[bytes], settings: IntelSettings) -> None:
        self.file = file
        self.unpacked = 0  # the document's length, once it has been read
        self._limit = settings.max_import_bytes
        self._document_limit = settings.max_document_bytes

    def lines(self) -> Iterator[str]:
        """From the start again, so read only one of these at a time."""
        return self._lines(self._limit)

    def digest(self) -> str:
        hashed = hashlib.sha256()
        self.file.seek(0)
        while block := self.file.read(65_536):
            hashed.update(block)
        return hashed.hexdigest()

    def document(self) -> Any:
        """The file's one JSON value. None for anything else, which is the import's to judge."""
        try:
            if formats.detect(formats.head(self.lines())) != "json":
                return None
            whole = "\n".join(self._lines(self._document_limit))
            values, self.unpacked = documents.parse(whole), len(whole)
        except (text.UnreadableFile, formats.WebPage, NotReadable):
            return None
        return values[0] if len(values) == 1 else None

    def _lines(self, limit: int) -> Iterator[str]:
        max_line = max(self._document_limit, text.MAX_LINE_CHARACTERS)
        return text.TextFile(self.file, limit).lines(max_line)

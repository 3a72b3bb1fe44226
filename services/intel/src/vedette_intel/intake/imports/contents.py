"""What is read of a received file: its text, or the parts of a container."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from vedette_intel.intake.imports.containers import kinds
from vedette_intel.intake.imports.containers.parts import Part
from vedette_intel.intake.imports.containers.unpacking import Unpacked
from vedette_intel.intake.imports.entry import (
    Entry,
    Item,
    Marking,
    Notice,
    NotReadable,
    Unsupported,
)
from vedette_intel.intake.imports.files import banners, file_survey, formats, remarks, text
from vedette_intel.intake.imports.readers import dispatch, documents, prose
from vedette_intel.intake.imports.records import markings
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_intel.settings import IntelSettings
from vedette_schema.intel import ImportFormat, ImportOptions, Problem
from vedette_schema.wire import Timestamp

_MAX_NOTICES = 10
_FINGERPRINTS = "Its hashes were left out: by its name, they are fingerprints, not of files."
_STATUS = re.compile(r"(?:<[^>]*+>\s*+)*+(?:error\W*+)?[45][0-9]{2}:? [a-z ]++(?:[<\r\n]|\Z)", re.I)


class Text:
    """A text file, by itself or in a container, where it has a `name`."""

    def __init__(
        self, file: text.TextFile, given: ImportFormat | None, settings: IntelSettings, name: str
    ) -> None:
        self.file, self.given, self.name = file, given, name
        self.dated: Timestamp | None = None  # of the report that it is a table of
        self._document_limit = settings.max_document_bytes

    def lines(self) -> Iterator[str]:
        # A whole document may be one line.
        return self.file.lines(max(self._document_limit, text.MAX_LINE_CHARACTERS))

    def check(self) -> None:
        """Check the sizes now: it is far quicker than finding a fault halfway through parsing."""
        # Refuse a line of too many values before joining it, which would stall other threads.
        values = 0
        for piece in self.file.pieces():
            _, newline, rest = piece.rpartition("\n")
            values = documents.counted(rest, 0 if newline else values)
        # A whole document is held in memory, so it may not be as large.
        if self._format() in dispatch.DOCUMENT_FORMATS:
            self.file.max_bytes = min(self.file.max_bytes, self._document_limit)
        for _ in self.lines():
            pass

    def banner(self) -> Marking:
        found = file_survey.survey(self.lines(), self._format())
        return Marking(found.tlp, found.doubtful)

    def _format(self) -> ImportFormat:
        with suppress(formats.WebPage):  # `dispatch.read` refuses it later
            return self.given or formats.detect(formats.head(self.lines()))
        return "text"


class Contents:
    """Its methods read the file and take long, so call them from a thread."""

    def __init__(
        self, file: IO[bytes], options: ImportOptions, settings: IntelSettings, name: str
    ) -> None:
        self._options, self._settings = options, settings
        self._file = text.TextFile(file, settings.max_import_bytes)
        self.texts = [Text(self._file, options.format, settings, "")]
        self._unpacked: Unpacked | None = None
        self._banner = _marking_in(name)
        self._notices: list[str] = []

    @property
    def cancelled(self) -> bool:
        return self._file.cancelled

    def cancel(self) -> None:
        for file in (self._file, *(each.file for each in self.texts)):
            file.cancelled = True

    def open(self, *, web_pages: bool) -> None:
        """Check its limits, and take it apart if it is a container."""
        kind = kinds.of(self._file)
        if kind is None or (kind == "html" and not web_pages):
            self.texts[0].check()
            return
        self._unpacked = Unpacked(self._file, self._settings.max_document_bytes)
        self.texts = []
        for part in self._unpacked.parts:
            if self.cancelled:
                raise NotReadable("the import was cancelled")
            with _naming(part.name):
                if not web_pages:
                    _refuse_loss(part)
                self._take(part)
        if not self.texts:
            causes = "".join(f" {notice}" for notice in self._notices[:3])
            raise NotReadable(f"the file has no part that can be read.{causes}")

    def read(self) -> tuple[str, Iterator[Item]]:
        if self._unpacked:
            return self._unpacked.kind, markings.applied(self._banner, self._items())
        kind, items = dispatch.read(self.texts[0].lines, self._options.format, self._options.dates)
        return kind, markings.applied(self._banner, items) if self._banner.stated else items

    def _take(self, part: Part) -> None:
        if part.role == "page":
            return
        if part.role in ("warning", "fault"):
            self._notices.append(part.content.read().decode("utf-8-sig"))
            return
        given = "text" if part.role == "aside" else part.format or self._options.format
        file = text.TextFile(part.content, self._settings.max_import_bytes)
        found = Text(file, given, self._settings, part.name)
        if part.format == "csv":  # A report's tables follow its prose.
            report = self.texts[-1]
            calendar = Calendar(self._options.dates)
            found.dated = report.dated or prose.dateline(formats.head(report.lines()), calendar)
        self.texts.append(found)  # Now, so that `cancel` reaches it.
        found.check()
        # As in one file, a banner anywhere covers everything.
        self._banner = markings.strictest(self._banner, found.banner())
        if part.role == "aside":
            self.texts.pop()
        elif not part.format:
            try:
                dispatch.refuse_unsupported(formats.head(found.lines()))
            except Unsupported as error:
                self._notices.append(f"{part.name} was left out: {error}.")
                self.texts.pop()

    def _items(self) -> Iterator[Item]:
        notices = self._notices.copy()
        for each in self.texts:
            prefix = f"{each.name}: " if each.name else ""
            own_name = re.split(r"/|, ", each.name)[-1]
            of_fingerprints = remarks.of_name(own_name) == "fingerprints"
            with _naming(each.name):
                for item in dispatch.read(each.lines, each.given, self._options.dates)[1]:
                    if isinstance(item, Notice):
                        notices.append(prefix + item.text)
                    elif isinstance(item, Problem):
                        yield Problem(item.line, prefix + item.cause)
                    elif of_fingerprints and _is_hash(item):
                        if (notice := f"{prefix}{_FINGERPRINTS}") not in notices:
                            notices.append(notice)
                    else:
                        if isinstance(item, Entry):
                            item.dated = item.dated or each.dated
                        yield item
        yield from map(Notice, notices[:_MAX_NOTICES])
        if more := notices[_MAX_NOTICES:]:
            yield Notice(f"There are {len(more):,} more warnings about its parts.")


def _marking_in(name: str) -> Marking:
    """People put it in a file's or a folder's name, as in TLP-RED_iocs.txt."""
    mentions = banners.Mentions()
    mentions.add(re.sub(r"[\W_]+", " ", name))
    return Marking(mentions.found().stated)


def _is_hash(item: Item) -> bool:
    return isinstance(item, Entry) and item.indicator.type == "hash"


def _refuse_loss(part: Part) -> None:
    """Were a feed read without one of its files, that file's entries would be withdrawn."""
    if part.role in ("warning", "aside"):
        return
    start = part.content.read(1024).decode("utf-8-sig", "replace")
    part.content.seek(0)
    if part.role == "fault":
        raise NotReadable(f"the archive cannot be read whole. {start}")
    if part.role == "page" or _STATUS.match(start.lstrip()):
        raise NotReadable("the file is an HTML page or an error message")


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (text.UnreadableFile, NotReadable) as error:
        if name:
            error.args = (f"in {name}, {error}",)
        raise

"""Takes a container apart. `unpacking` runs this module as a process of its own."""

import io
import resource
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from typing import IO

from python_calamine import CalamineError, PasswordError

from vedette_intel.intake.imports.containers import (
    archives,
    kinds,
    office,
    parts,
    pdfs,
    sheets,
    web_pages,
)
from vedette_intel.intake.imports.containers.kinds import Kind
from vedette_intel.intake.imports.containers.parts import Part
from vedette_intel.intake.imports.files import text
from vedette_intel.intake.imports.files.text import FileTooLarge, TextFile, UnreadableFile

# The XML of a workbook is many times as long as its cells.
_MARKUP_EXPANSION = 10
_ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")
_ENCRYPTED = "the Office document is encrypted; save a copy with no password"
_OTHER_OFFICE = "the file is an Office document other than .xlsx or .ods; save it as one, or as PDF"


class Conversion:
    def __init__(self, max_bytes: int, max_document_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._max_document_bytes = min(max_bytes, max_document_bytes)

    def write(self, file: IO[bytes], output: IO[bytes]) -> None:
        """Write the parts as a tar archive, whose last member gives the kind or the refusal."""
        packed_size, size = file.seek(0, io.SEEK_END), 0
        outcome: dict[str, str]
        with tarfile.open(fileobj=output, mode="w|") as archive:
            try:
                kind = self._kind(file)
                for part in self._parts(file, kind) if kind else ():
                    text.check_size(size := size + part.size, packed_size, self._max_bytes)
                    _add(archive, part)
                outcome = {"kind": kind or ""}
            except FileTooLarge as error:
                outcome = {"too_large": str(error)}
            except UnreadableFile as error:
                outcome = {"unreadable": str(error)}
            last = tarfile.TarInfo("outcome")
            last.pax_headers = outcome
            archive.addfile(last)

    def _kind(self, file: IO[bytes]) -> Kind | None:
        kind = kinds.of(TextFile(file, self._max_bytes))
        if kind != "zip":
            return kind
        with archives.opened(file) as archive:
            archives.files(archive, self._max_bytes, file.seek(0, io.SEEK_END))
            found = office.kind(archive)
        return "office" if found == "document" else found or "zip"

    def _parts(self, file: IO[bytes], kind: Kind) -> Iterator[Part]:
        if kind == "zip":
            yield from self._archive(file)
            return
        document = TextFile(file, self._max_document_bytes)
        content = b"".join(document.blocks())
        if kind == "pdf":
            yield from pdfs.read(content)
        elif kind == "html":
            try:
                yield from web_pages.read("".join(document.pieces()))
            except RecursionError:
                raise UnreadableFile("the HTML is nested too deeply") from None
        else:
            yield from self._office(content, kind)

    def _office(self, content: bytes, kind: Kind) -> Iterator[Part]:
        if not content.startswith(b"PK"):
            raise UnreadableFile(_ENCRYPTED if _ENCRYPTED_OFFICE in content else _OTHER_OFFICE)
        with archives.opened(io.BytesIO(content)) as archive:
            archives.files(archive, _MARKUP_EXPANSION * self._max_document_bytes, len(content))
            yield parts.aside(office.margins(archive))
        if kind == "office":
            raise UnreadableFile(_OTHER_OFFICE)
        try:
            yield from sheets.read(io.BytesIO(content))
        except PasswordError:
            raise UnreadableFile(_ENCRYPTED) from None
        except CalamineError:
            raise UnreadableFile("the spreadsheet is damaged") from None

    def _archive(self, file: IO[bytes]) -> Iterator[Part]:
        with archives.opened(file) as archive:
            files = archives.files(archive, self._max_bytes, file.seek(0, io.SEEK_END))
            yield parts.aside(archive.comment.decode(errors="replace"))
            yield parts.names(map(archives.path, files))
            for each in files:
                name = parts.shown(archives.path(each))
                is_aside = archives.is_aside(each, files)
                with archive.open(each) as packed, tempfile.TemporaryFile() as member:
                    shutil.copyfileobj(packed, member)
                    yield from self._member(member, name, is_aside=is_aside)

    def _member(self, file: IO[bytes], name: str, *, is_aside: bool) -> Iterator[Part]:
        try:
            if (kind := self._kind(file)) == "zip":
                raise UnreadableFile("the file is an archive within an archive; unpack it first")
            if kind == "html" and not is_aside:
                yield parts.of_text(name, "")._replace(role="page")
            for part in self._parts(file, kind) if kind else self._plain(file):
                role = "aside" if is_aside and part.role == "data" else part.role
                yield part._replace(role=role, name=", ".join(filter(None, (name, part.name))))
        except FileTooLarge:
            raise
        except UnreadableFile as error:
            is_loss = not (is_aside or archives.is_attachment(name))
            warning = parts.left_out(name, str(error))
            yield warning._replace(role="fault") if is_loss else warning
        else:
            if is_aside:
                yield parts.left_out(name, parts.NO_THREATS)

    def _plain(self, file: IO[bytes]) -> Iterator[Part]:
        # Unpacked, so that a gzipped file counts against the limits at its full size.
        with tempfile.TemporaryFile() as plain:
            plain.writelines(TextFile(file, self._max_bytes).blocks())
            size = plain.tell()
            plain.seek(0)
            yield Part("data", "", plain, size)


def _add(archive: tarfile.TarFile, part: Part) -> None:
    member = tarfile.TarInfo(part.role)
    member.size, member.pax_headers = part.size, {"name": part.name, "format": part.format or ""}
    archive.addfile(member, part.content)


if __name__ == "__main__":
    seconds, max_bytes, max_document_bytes = map(int, sys.argv[1:])
    # The kernel ends it, even if its parent is gone. A core file would hold marked values.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    Conversion(max_bytes, max_document_bytes).write(sys.stdin.buffer, sys.stdout.buffer)

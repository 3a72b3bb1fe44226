"""Chooses the files of a ZIP archive that may hold indicators."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from vedette_intel.intake.imports.containers import parts
from vedette_intel.intake.imports.files import text

_MAX_FILES = 1000

_JUNK = re.compile(r"(?:\A|/)(?:__macosx/|\.[^./]|~\$|thumbs\.db\Z|desktop\.ini\Z)", re.IGNORECASE)
# Their links are references, and their names of modules and files look like domains.
_PROGRAM = re.compile(r"\.(?:bat|css|js|php|ps1|py|sh|vbs|yara?)\Z", re.IGNORECASE)
_ATTACHMENT = re.compile(
    r"\.(?:bmp|gif|ico|jpe?g|png|webp|docx?|odt|pptx?|xls|7z|rar|zip|gpg|sig|mmdb|pcap(?:ng)?)\Z",
    re.IGNORECASE,
)


@contextmanager
def opened(file: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError):
        raise text.UnreadableFile("the ZIP archive is damaged or cut short") from None
    except NotImplementedError:
        raise text.UnreadableFile("the ZIP archive is packed in a rare way; unpack it") from None


def files(archive: zipfile.ZipFile, max_bytes: int, packed_size: int) -> list[zipfile.ZipInfo]:
    """Its files, within the limits. `zipfile` unpacks no more than the sizes that they state."""
    found = [each for each in archive.infolist() if each.file_size and not _JUNK.search(path(each))]
    if len(found) > _MAX_FILES:
        raise text.FileTooLarge(f"the archive holds more than the limit of {_MAX_FILES:,} files")
    text.check_size(sum(each.file_size for each in found), packed_size, max_bytes)
    if any(each.flag_bits & 1 for each in found):
        raise text.UnreadableFile("the ZIP archive is encrypted; unpack it with its password")
    return found


def path(file: zipfile.ZipInfo) -> str:
    # Some versions of PowerShell write backslashes.
    return file.filename.replace("\\", "/")


def is_aside(file: zipfile.ZipInfo, among: list[zipfile.ZipInfo]) -> bool:
    name = PurePosixPath(path(file))
    is_alone = len(among) == 1
    # In a MISP feed, it holds the MD5 of each value.
    if name.name == "hashes.csv" and str(name.with_name("manifest.json")) in map(path, among):
        return True
    # The top folder is often named after the whole archive.
    folders = name.parent.parts[1:] or [each for each in name.parent.parts if each.isalpha()]
    if _PROGRAM.search(name.name) and not is_alone:
        return True
    return any(parts.is_aside(each, is_alone=is_alone) for each in (name.stem, *folders))


def is_attachment(name: str) -> bool:
    """Whether a file of this name is never read, so that it is no loss to leave it out."""
    return _ATTACHMENT.search(name) is not None

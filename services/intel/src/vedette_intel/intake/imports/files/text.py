"""The lines of a text file as people save it, read in bounded memory."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import IO

from vedette_intel.intake.imports.files import encodings

MAX_LINE_CHARACTERS = 1024 * 1024

_BLOCK_BYTES = 64 * 1024
_HEAD_BYTES = 4096

_GZIP_SIGNATURE = b"\x1f\x8b"
# Real lists shrink 5 to 50 times and a bomb about 1,000, so the ratio gives one away early.
_MAX_EXPANSION = 200
_HARMLESS_BYTES = 8 * 1024 * 1024

_NOT_TEXT = {
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"%PDF-": "a PDF document",
    b"{\\rtf": "an RTF document",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


class UnreadableFile(ValueError):
    """The bytes are not a text file. The message says why, in words fit for the user."""


class FileTooLarge(UnreadableFile):
    """The file, its unpacked form or one of its lines is past a limit."""


class TextFile:
    """A file that may be gzipped. `max_bytes` bounds it both as given and unpacked.

    Each reading starts again from the top and moves the file, so use only one at a time. A fault
    is raised when it is reached, so some lines may come before it.
    """

    def __init__(self, file: IO[bytes], max_bytes: int) -> None:
        self._file = file
        self.max_bytes = max_bytes
        self.cancelled = False  # set by another thread, to stop a reading at its next block

    def lines(self, max_line: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
        """Every line without its ending, blank ones too, so that counting gives true numbers."""
        return chain.from_iterable(
            # Files joined with cat keep their byte-order marks.
            [line.lstrip("\ufeff") for line in batch] if "\ufeff" in "".join(batch) else batch
            for batch in _split(self.pieces(), max_line)
        )

    def pieces(self) -> Iterator[str]:
        """The text in short pieces, however long its lines are. Every line ends in LF."""
        encoding, newlines = self._encoding, io.IncrementalNewlineDecoder(None, translate=True)
        yield from map(newlines.decode, codecs.iterdecode(self.blocks(), encoding, "replace"))
        yield newlines.decode("", final=True)

    @cached_property
    def _encoding(self) -> str:
        # Sizes first, so that a bomb of zeros is refused as too large and not as binary.
        for _ in self.blocks():
            pass
        head = next(self.blocks(), b"")[:_HEAD_BYTES]
        for signature, kind in _NOT_TEXT.items():
            if head.startswith(signature):
                raise UnreadableFile(f"the file is {kind}; save its contents as plain text")
        encoding = encodings.guess(head, self.blocks())
        if encoding is None or _is_binary(head.decode(encoding, "replace")):
            raise UnreadableFile("the file holds binary data, not text or gzipped text")
        return encoding

    def blocks(self) -> Iterator[bytes]:
        """Its bytes, unpacked if they are gzipped."""
        packed_size, size = self._file.seek(0, io.SEEK_END), 0
        self._check(packed_size, packed_size)
        self._file.seek(0)
        is_packed = self._file.read(2) == _GZIP_SIGNATURE
        self._file.seek(0)
        source = gzip.GzipFile(fileobj=self._file, mode="rb") if is_packed else self._file
        try:
            while block := source.read(_BLOCK_BYTES):
                size += len(block)
                self._check(size, packed_size)
                yield block
        except EOFError:
            raise UnreadableFile(
                "the gzip data ends early, as a download does that was cut short"
            ) from None
        except (gzip.BadGzipFile, zlib.error):
            raise UnreadableFile("the gzip data is damaged") from None

    def _check(self, size: int, packed_size: int) -> None:
        if self.cancelled:
            raise UnreadableFile("the import was cancelled")
        check_size(size, packed_size, self.max_bytes)


def check_size(size: int, packed_size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise FileTooLarge(f"the file holds more than the limit of {max_bytes:,} bytes")
    if size > max(_HARMLESS_BYTES, packed_size * _MAX_EXPANSION):
        raise FileTooLarge(f"the file expands more than the limit of {_MAX_EXPANSION} times")


def _is_binary(head: str) -> bool:
    # Random bytes are 8% control characters. A stray few spoil only their own lines.
    return len(_CONTROL.findall(head)) > max(3, len(head) // 25)


def _split(texts: Iterator[str], max_line: int) -> Iterator[list[str]]:
    """Batches of whole lines."""
    unfinished: list[str] = []
    count = length = 0
    for text in texts:
        first, *parts = text.split("\n")
        unfinished.append(first)
        # A block is far shorter than the limit, so only a line carried over can pass it.
        if (length := length + len(first)) > max_line:
            raise FileTooLarge(
                f"line {count + 1:,} is longer than the limit of {max_line:,} characters"
            )
        if parts:
            count += len(parts)
            yield ["".join(unfinished), *parts[:-1]]
            unfinished, length = [parts[-1]], len(parts[-1])
    if length:
        yield ["".join(unfinished)]

"""The text of a log, however it was saved, in blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

_BLOCK_BYTES = 256 * 1024
_PACKED: dict[bytes, Callable[[io.BufferedReader], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
# Read as text, these would seem to hold no listed value.
_NOT_TEXT = {
    b"\x1f\x8b": "packed twice",
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\x04\x22\x4d\x18": "packed with lz4",
    b"%PDF-": "a PDF document",
    b"LPKSHHRH": "a systemd journal",
    b"ElfFile\x00": "a Windows event log",
    b"\xd4\xc3\xb2\xa1": "a packet capture",
    b"\x0a\x0d\x0d\x0a": "a packet capture",
}


class UnreadableLog(Exception):
    """The message says why. Some blocks may have come before it."""


def blocks(file: io.BufferedReader) -> Iterator[str]:
    """Each block lacks its last line break. A pipe's lines are given as they arrive."""
    unfinished: list[str] = []
    try:
        for text in _decoded(_unpacked(file)):
            lines, newline, rest = text.rpartition("\n")
            if newline:
                yield "".join([*unfinished, lines])
                unfinished.clear()
            unfinished.append(rest)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        # The unfinished line is dropped, since it may end in the middle of an address.
        raise UnreadableLog(f"cannot be read to its end: {error}") from None
    if last := "".join(unfinished):
        yield last


def _unpacked(file: io.BufferedReader) -> Iterator[bytes]:
    head = file.peek(8)
    opener = next((each for mark, each in _PACKED.items() if head.startswith(mark)), None)
    return iter(partial((opener(file) if opener else file).read1, _BLOCK_BYTES), b"")


def _decoded(chunks: Iterator[bytes]) -> Iterator[str]:
    head = next(chunks, b"")
    for signature, kind in _NOT_TEXT.items():
        if head.startswith(signature):
            raise UnreadableLog(f"is {kind}; pipe its contents in as text")
    # Rotation by truncating leaves zeros at the start, which would pass for UTF-32.
    encoding = "utf-8" if head.startswith(bytes(4)) else json.detect_encoding(head)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for text in codecs.iterdecode(chain([head], chunks), encoding, "replace"):
        yield newlines.decode(text.replace("\0", "").replace("\ufeff", ""))
    yield newlines.decode("", final=True)

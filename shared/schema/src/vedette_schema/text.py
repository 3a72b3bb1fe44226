"""The lines of a text file as people save it, read from a stream of bytes in bounded memory."""

import codecs
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

MAX_LINE_CHARACTERS = 1024 * 1024

_BLOCK_BYTES = 64 * 1024
_SAMPLE_SIZE = 4096

_GZIP_SIGNATURE = b"\x1f\x8b"
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
# Real lists shrink 5 to 50 times and a bomb about 1,000, so the ratio gives one away early.
_MAX_EXPANSION = 200
_HARMLESS_BYTES = 8 * 1024 * 1024

_NOT_TEXT = {
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"%PDF-": "a PDF document",
    b"{\\rtf": "an RTF document",
}
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# From the surrogates that stand for bytes which are not UTF-8.
_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


class UnreadableFile(ValueError):
    """The bytes are not a text file. The message says why, in words fit for the user."""


class FileTooLarge(UnreadableFile):
    """The file, its unpacked form or one of its lines is past a limit."""


def lines(
    chunks: Iterable[bytes], max_bytes: int | None = None, max_line: int = MAX_LINE_CHARACTERS
) -> Iterator[str]:
    """Every line without its ending, blank ones too, so that counting gives true line numbers.

    Understands gzip; UTF-8, UTF-16, UTF-32 and Windows-1252; and LF, CRLF and CR. `max_bytes`
    bounds the file both as given and unpacked. A fault is raised when it is reached, so some
    lines may come before it.
    """
    return chain.from_iterable(_batches(chunks, max_bytes, max_line))


def pieces(chunks: Iterable[bytes], max_bytes: int | None = None) -> Iterator[str]:
    """The text of `lines` in short pieces, however long its lines are."""
    return _opened(chunks, max_bytes)[1]


def _opened(chunks: Iterable[bytes], max_bytes: int | None) -> tuple[bytes, Iterator[str]]:
    head, blocks = _peek(_limited(_blocks(chunks), max_bytes))
    if head.startswith(_GZIP_SIGNATURE):
        head, blocks = _peek(_limited(_unpacked(blocks), max_bytes))
    _refuse_documents(head)
    return head, _decoded(blocks, _encoding(head))


def _batches(chunks: Iterable[bytes], max_bytes: int | None, max_line: int) -> Iterator[list[str]]:
    head, texts = _opened(chunks, max_bytes)
    for number, batch in enumerate(_split(texts, max_line)):
        # Judged only once a line has ended, so that a bomb of zeros counts as too large.
        if number == 0:
            _refuse_binary(head)
        # Files joined with cat keep their byte-order marks.
        yield [line.lstrip("\ufeff") for line in batch] if "\ufeff" in "".join(batch) else batch


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        for start in range(0, len(chunk), _BLOCK_BYTES):
            yield chunk[start : start + _BLOCK_BYTES]


def _limited(blocks: Iterator[bytes], max_bytes: int | None) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        size += len(block)
        if max_bytes is not None and size > max_bytes:
            raise FileTooLarge(f"the file holds more than the limit of {max_bytes:,} bytes")
        yield block


def _peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and the stream again from its start."""
    taken = b""
    for block in blocks:
        taken += block
        if len(taken) >= _SAMPLE_SIZE:
            break
    return taken[:_SAMPLE_SIZE], chain([taken], blocks)


def _unpacked(blocks: Iterator[bytes]) -> Iterator[bytes]:
    member = zlib.decompressobj(_GZIP_WINDOW)
    packed_size = size = 0
    for block in blocks:
        while block:
            if member.eof:
                # Another member may follow, as may padding.
                block = block.lstrip(b"\0")
                if not block:
                    break
                member = zlib.decompressobj(_GZIP_WINDOW)
            try:
                output = member.decompress(block, _BLOCK_BYTES)
            except zlib.error:
                raise UnreadableFile("the gzip data is damaged") from None
            rest = member.unused_data if member.eof else member.unconsumed_tail
            packed_size += len(block) - len(rest)
            size += len(output)
            if size > max(_HARMLESS_BYTES, packed_size * _MAX_EXPANSION):
                raise FileTooLarge(
                    f"the gzip data expands more than the limit of {_MAX_EXPANSION} times"
                )
            yield output
            block = rest
    if not member.eof:
        raise UnreadableFile("the gzip data ends early; was the download cut short?")


def _encoding(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero that accompanies each ASCII character.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > max(1, len(head) // 4):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def _refuse_documents(head: bytes) -> None:
    for signature, kind in _NOT_TEXT.items():
        if head.startswith(signature):
            raise UnreadableFile(f"the file is {kind}; save its contents as plain text")


def _refuse_binary(head: bytes) -> None:
    # Random bytes are 8% control characters. A stray few spoil only their own lines.
    sample = head.decode(_encoding(head), "replace")
    if len(_CONTROL.findall(sample)) > max(3, len(sample) // 25):
        raise UnreadableFile("the file holds binary data, not text or gzipped text")


def _decoded(blocks: Iterator[bytes], encoding: str) -> Iterator[str]:
    """Text whose line endings are all LF."""
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for text in codecs.iterdecode(blocks, encoding, errors):
        yield newlines.decode(text if text.isascii() else text.translate(_WINDOWS_1252))
    yield newlines.decode("", final=True)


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

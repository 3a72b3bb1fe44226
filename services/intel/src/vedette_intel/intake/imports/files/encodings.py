"""Asks charset-normalizer for the encoding of a file that is too large to show it whole."""

import codecs
import math
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import charset_normalizer

_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Latin-1 takes the five bytes that Windows-1252 leaves undefined.
_NARROW = ["utf_8", "cp1252", "latin_1"]
_ASCII = re.compile(rb"[\x00-\x7f]+")
_SAMPLED_RUNS = 101
_LONGEST_RUN = 65_536


def guess(head: bytes, blocks: Iterable[bytes]) -> str | None:
    """The codec for a file, given its first bytes and all of it. None means that it is no text."""
    if head.startswith(_WIDE_MARKS) or head.count(0) > max(3, len(head) // 25):
        # UTF-16 and UTF-32 put zeros beside ASCII. The sample must not end inside a code unit.
        sample, candidates, judged = head[: len(head) // 4 * 4], _WIDE, len(head)
    else:
        # The others differ only outside ASCII, which may be far into the file. The sample is a
        # typical stretch of such bytes, so that a stray one does not decide. Only the letter
        # before it is judged for its looks, or a lone © would be found prettier as Â©.
        source = [codecs.BOM_UTF8] if head.startswith(codecs.BOM_UTF8) else blocks
        runs = sorted(islice(_non_ascii_runs(source), _SAMPLED_RUNS), key=len) or [b""]
        sample, candidates, judged = b"a" + runs[len(runs) // 2], _NARROW, 1
    # No threshold, because a list of hashes or addresses looks like noise to the library.
    match = charset_normalizer.from_bytes(
        sample, steps=1, chunk_size=judged, threshold=math.inf, cp_isolation=candidates
    ).best()
    return match.encoding if match else None


def _non_ascii_runs(blocks: Iterable[bytes]) -> Iterator[bytes]:
    unfinished = b""
    for block in blocks:
        if unfinished or not block.isascii():
            *runs, unfinished = _ASCII.split(unfinished[:_LONGEST_RUN] + block)
            yield from filter(None, runs)
    if unfinished:
        yield unfinished

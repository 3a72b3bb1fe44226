"""The addresses that both products are given. They are only data, and are never contacted."""

import gzip
import os
from pathlib import Path

# Public, so that Vedette lists them, and clear of everything that it protects.
_BLOCKS = (11, 21, 22, 26, 28, 29, 30, 33)
_SPACE = len(_BLOCKS) << 24
_IPSUM_SIZE = 120_000


def addresses(first: int, count: int) -> list[str]:
    """Each number has its own address. They come in no order, as real ones do."""
    scattered = (number * 82_951_117 % _SPACE for number in range(first, first + count))
    return [f"{_BLOCKS[n >> 24]}.{n >> 16 & 255}.{n >> 8 & 255}.{n & 255}" for n in scattered]


def unknown(count: int) -> list[str]:
    """Addresses that no run stores."""
    return addresses(_SPACE - count, count)


def ipsum() -> tuple[str, list[str]]:
    """A name for the feed, and its lines: the real one if it is at hand, or else a likeness."""
    folder = os.environ.get("VEDETTE_TEST_DATA")
    if folder and (path := Path(folder, "feeds/ipsum.txt.gz")).exists():
        return "ipsum", gzip.decompress(path.read_bytes()).decode().splitlines()
    lines = [f"{address}\t1" for address in addresses(0, _IPSUM_SIZE)]
    return "a generated file like ipsum", ["# IP\tnumber of (black)lists", *lines]

"""Joins the values that a page's layout broke across lines."""

import re
from itertools import accumulate
from typing import NamedTuple

from vedette_intel.intake.imports.records import names
from vedette_schema.indicators import InvalidIndicator, host_of, identify
from vedette_schema.refang import is_defanged

_HASH_LENGTHS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}
_LENGTHS = set(_HASH_LENGTHS.values())
_HASH_NAME = re.compile(r"md5|sha-?(?:1|256|512)", re.IGNORECASE)
_HEX_END = re.compile(r"(?<![\w./-])[0-9a-fA-F]{4,127}\Z")
_HEX_START = re.compile(r"[0-9a-fA-F]++(?![\w/-]|\[?\.\]?\w)")
_URL = re.compile(r"(?:h[tx]{2}ps?|f[tx]p)\[?:|\S*\w\[?\.\]?\w+(?::[0-9]+)?/", re.IGNORECASE)
_OPEN_END = re.compile(r"(?:\w-|\[[.:@]?|\[[.:@]\]|:\]?//?)\Z")
_OPEN_START = re.compile(r"\[[.:@]\]|[.:@]?\]")
_URL_PIECE = re.compile(r"[/=&%_?]|\w[.-]\w|[a-zA-Z][0-9]|[0-9][a-zA-Z]")
_FILE_NAME = re.compile(r"\w\.(?:zip|sh|py)\b")
_PUNCTUATION = ".,;:()\"'"
_SHORTEST_BROKEN_WORD = 12


class Run(NamedTuple):
    """Words that stand together on one line, in points from the page's lower left corner."""

    text: str
    left: float
    bottom: float
    right: float
    top: float


def hash_lengths(text: str) -> set[int]:
    """The lengths of the hashes that a heading or a label names."""
    return {_HASH_LENGTHS[name.lower().replace("-", "")] for name in _HASH_NAME.findall(text)}


def joined(block: list[Run], named: set[int]) -> list[str]:
    """The lines of a paragraph or a cell. `named` is the `hash_lengths` of its heading."""
    edge = max(run.right for run in block)
    lines = [block[0].text]
    hash_ends = 0  # the last line of the hash that is being joined
    for at, run in enumerate(block[:-1]):
        following = block[at + 1]
        named = hash_lengths(run.text) or named
        if at >= hash_ends:
            hash_ends = at + _hash_lines(lines[-1], block[at + 1 : at + 17], named)
        if at < hash_ends or _continues(lines[-1], run, following, edge):
            lines[-1] += following.text
        else:
            lines.append(following.text)
    return lines


def _hash_lines(line: str, below: list[Run], named: set[int]) -> int:
    """How many of the lines below belong to a hash that starts at the end of this one."""
    if not (start := _HEX_END.search(line)):
        return 0
    lengths = [len(start[0])]
    for run in below:
        if not (piece := _HEX_START.match(run.text)):
            break
        lengths.append(len(piece[0]))
        if piece[0] != run.text:
            break
    totals = {total: count for count, total in enumerate(accumulate(lengths)) if total in _LENGTHS}
    if fitting := totals.keys() & named:
        return totals[min(fitting)]
    if len(lengths) == 1 or (start[0].isdecimal() and lengths[1] in _LENGTHS):
        return 0
    # A hash fills each of its lines but the last. With no such end, these may be a list.
    short = next((at for at, each in enumerate(lengths) if each < 0.8 * max(lengths[: at + 1])), 0)
    return short if short and short in totals.values() else min(totals.values(), default=0)


def _continues(line: str, run: Run, following: Run, edge: float) -> bool:
    last, first = line.rsplit(maxsplit=1)[-1], following.text.split(maxsplit=1)[0]
    if _OPEN_START.match(first):
        return True
    if re.match(r"[a-zA-Z]{3,5}\[?:\]?//", first):
        return False
    if _OPEN_END.search(last) and not _is_value(last):
        return True
    # A line is broken only where the next word would not have fitted.
    width = (following.right - following.left) * len(first) / len(following.text)
    if run.right + width <= edge or last.endswith((",", ";")):
        return False
    is_word = first.strip(_PUNCTUATION).isalpha()
    if _URL.match(last.lstrip(_PUNCTUATION)):
        if not _is_value(last):  # Its host is cut.
            return _is_value(last + first) or first == following.text
        if _is_value(first):
            # The next value of a list would be written in the same way.
            is_unlike = is_defanged(last) and not is_defanged(first)
            has_lost_scheme = "//" in last and _URL.match(first) is not None
            return is_unlike or has_lost_scheme or _FILE_NAME.search(first) is not None
        is_alone = first == following.text
        # Letters are cut off only from a URL that fills its line.
        is_cut = first.islower() and " " not in run.text and (is_alone or last[-1] == "-")
        return is_cut if is_word else is_alone or bool(_URL_PIECE.search(first))
    if " " in run.text or not _is_value(last + first) or (_is_value(last) and _is_value(first)):
        return False
    if _is_value(first):
        return last.islower() and len(last) >= _SHORTEST_BROKEN_WORD and not last.endswith(":")
    return not first.istitle() and not (_is_value(last) and first != following.text)


def _is_value(word: str) -> bool:
    try:
        found = identify(word.strip(_PUNCTUATION))
    except InvalidIndicator:
        return False
    host = host_of(found.value) if found.type == "url" else found
    if host and host.type == "domain":
        return names.is_top_level(host.value.rpartition(".")[2])
    return host is not None

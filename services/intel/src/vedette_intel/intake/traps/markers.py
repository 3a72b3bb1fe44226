"""Finds the made-up words with which bots announce themselves.

One session cannot show whether a word is fixed or random. A random one is simply never shared.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import resources

_MAX_MARKERS = 3
# These come with the published sources of Mirai and Bashlite, so rival botnets share them.
_STOCK = frozenset(["MIRAI", "ECCHI", "IHCCE", "VDOSS", "dvrHelper", ".nippon", "kami", "gayfgt"])

_NAME = r"([\w.-]{4,40}+)"
_END = r"(?= *+(?:\Z|[;&\n)]|\|\||2>))"
_SCRATCH = r"(?:/var)?/(?:tmp|run|mnt|dev/shm)/"
_OPTIONS = r"(?: ++-\w++){0,3} ++"
_PLACES = [
    re.compile(rf"\bbusybox ++{_NAME}(?![^\s;&|)])"),
    # What is piped or saved may be a password.
    re.compile(rf"\b(?:echo|printf){_OPTIONS}{_NAME}{_END}"),
    # A file that is made or run. A name in a system's folder is the system's.
    re.compile(
        rf"(?:>>?+ *+|\b(?:touch|mkdir){_OPTIONS}|\b(?:chmod|cp){_OPTIONS}\S{{1,80}}+ ++)"
        rf"(?:\./|{_SCRATCH})?{_NAME}(?![^\s;&|)])"
    ),
    re.compile(rf"(?:\A|[;&|\n]) *+(?:\./|{_SCRATCH}){_NAME}(?![^\s;&|)])"),
    # A bot looks for its own file. Those that it deletes are often its rivals'.
    re.compile(rf"\b(?:cat|ls|test){_OPTIONS}{_SCRATCH}{_NAME}(?![^\s;&|)])"),
]
_ESCAPE = re.compile(r"\\{1,2}(?:x([0-9a-fA-F]{2})|0?([0-7]{3})|[rn])")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def made_up(commands: list[str], *, with_stock: bool) -> list[str]:
    """Applets that BusyBox lacks, echoed tags and files' names, in that order.

    A stock word is given only `with_stock`, and only if there is no other.
    """
    plain = [_ESCAPE.sub(_unescaped, each).replace("'", "").replace('"', "") for each in commands]
    found = list(dict.fromkeys(filter(_is_made_up, _candidates(plain))))
    rare = [word for word in found if word not in _STOCK]
    return rare[:_MAX_MARKERS] if rare or not with_stock else found[:1]


def _candidates(commands: list[str]) -> Iterator[str]:
    for place in _PLACES:
        for command in commands:
            yield from place.findall(command)


def _unescaped(escape: re.Match[str]) -> str:
    """Bots spell a tag in escapes, to tell the shell's answer from the terminal's echo."""
    digits = escape[1] or escape[2]
    return chr(int(digits, 16 if escape[1] else 8)).strip("\r\n") if digits else ""


def _is_made_up(name: str) -> bool:
    if name.startswith("-") or name.lower() in _ordinary():
        return False
    words = [word.lower() for word in _WORD.findall(name) if len(word) >= 4]
    if words:
        return any(word not in _ordinary() and len(set(word)) > 1 for word in words)
    # No word to judge by, as in xK9qZ2. Names such as x86_64 and arm7.sh have one case.
    return len(name) >= 6 and name.isalnum() and name not in (name.lower(), name.upper())


@cache
def _ordinary() -> frozenset[str]:
    text = resources.files(__package__).joinpath("ordinary_words.txt").read_text(encoding="utf-8")
    return frozenset(re.sub("#.*", "", text).split())

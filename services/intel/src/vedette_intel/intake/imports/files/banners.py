"""Finds TLP markings in the words of a file."""

import re
from typing import NamedTuple

from vedette_schema.markings import TLPS, Tlp, rank

# STIX bundles may use these without defining them. TLP 1's come first, then TLP 2.0's.
STIX_MARKINGS: dict[str, Tlp] = {
    "marking-definition--613f2e26-407d-48c7-9eca-b8e91df99dc9": "clear",
    "marking-definition--34098fce-860f-48ae-8e50-ebd3cc5e41da": "green",
    "marking-definition--f88d31f6-486f-44da-b317-01333bde0b82": "amber",
    "marking-definition--5e57c739-391a-4eb3-b6be-7d15ca92d5ed": "red",
    "marking-definition--94868c89-83c2-464b-929b-a1a8aa3c8487": "clear",
    "marking-definition--bab4a63c-aed9-4cf5-a766-dfca5abac2bb": "green",
    "marking-definition--55d920b0-5e8b-4f79-9ee9-91f868d9b421": "amber",
    "marking-definition--939a9414-2ddd-4d32-a0cd-375ea402b003": "amber+strict",
    "marking-definition--e828b379-4e03-4974-9ac4-e53a884c97c1": "red",
}
# A STIX or MISP document inside a mail or a form is read as text, and must keep its restriction.
_EMBEDDED = re.compile(r'marking-definition--[0-9a-f-]{36}|"distribution"\s*:\s*"?0\b')
_LEVEL = r"(?P<level>clear|white|green|amber(?:[\W_]{0,3}strict)?|red)(?![^\W\d_])"
_ALONE = re.compile(rf"[\W_]*+(?:tlp[\W_]*+)?{_LEVEL}[\W_]*+")
_NAME = r"(?<![^\W_])(?:tlp|traffic[ _-]light[ _-]protocol)"
_QUALIFIER = r"(?:[\W_]{0,3}(?:v?[12](?:\.0)?|level|marking|label|classification|is))?"
_MENTION = re.compile(rf"{_NAME}{_QUALIFIER}(?:[\W_]{{0,40}}{_LEVEL}|[ *\"]{{0,2}}[:\uff1a])")
_WORD = re.compile(r"[^\s,;|\"]++")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_DOTTED_NAME = re.compile(r"\w(?:\.|\[\.\])[a-z]")
_EXPLAINS_BEFORE = re.compile(r"(?:may use|such as|e\.g\.,?)\W*\Z")
_EXPLAINS_AFTER = re.compile(r"\W*(?:means|indicates|denotes|stands for|is used)\b")


class Found(NamedTuple):
    """`doubtful` is a marking that cannot be read, or that may not be meant for this file."""

    stated: Tlp | None = None
    doubtful: bool = False


def level(text: str) -> Tlp | None:
    """The level in a text that holds nothing else, such as `amber` or `TLP:WHITE`."""
    match = _ALONE.fullmatch(text.lower())
    return _named(match["level"]) if match else None


def may_mention(text: str) -> bool:
    """A quick test, which nearly all text fails."""
    lower = text.lower()
    return any(word in lower for word in ("tlp", "protocol", "marking-", '"distribution"'))


class Mentions:
    """Gathers what several texts say. The strictest holds."""

    def __init__(self) -> None:
        self._stated: set[Tlp] = set()
        self._explained: set[Tlp] = set()
        self._unreadable = False

    def add(self, text: str) -> None:
        for found in _EMBEDDED.findall(text):
            if found in STIX_MARKINGS:
                self._stated.add(STIX_MARKINGS[found])
            else:
                self._unreadable = True
        text = _WORD.sub(_unless_indicator, text.lower())
        self._add(text)
        if not text.isascii():
            # In a file of mixed encodings, a banner's dash or quotes may be misread as letters.
            self._add(_NON_ASCII.sub(" ", text))

    def _add(self, text: str) -> None:
        matches = list(_MENTION.finditer(text))
        is_legend = len({match["level"] for match in matches} - {None}) > 2
        for match in matches:
            if not match["level"]:
                self._unreadable = True
            elif is_legend or _explains(text, match):
                self._explained.add(_named(match["level"]))
            else:
                self._stated.add(_named(match["level"]))

    def found(self) -> Found:
        stated = max(self._stated, key=rank, default=None)
        # A file that explains a stricter level than it states may really have that level.
        hinted = any(rank(each) > rank(stated) for each in self._explained)
        return Found(stated, self._unreadable or hinted)


def _named(word: str) -> Tlp:
    if word.endswith("strict"):
        return "amber+strict"
    return next((each for each in TLPS if each == word), "clear")


def _unless_indicator(match: re.Match[str]) -> str:
    """Hide domains and URLs, so that an attacker cannot mark a file by naming one tlp-red."""
    word = match[0]
    before = word.partition("tlp:")[0]
    return "url" if "://" in before or _DOTTED_NAME.search(before) else word


def _explains(text: str, match: re.Match[str]) -> bool:
    before = text[max(0, match.start() - 20) : match.start()]
    after = text[match.end() : match.end() + 20]
    return bool(_EXPLAINS_BEFORE.search(before) or _EXPLAINS_AFTER.match(after))

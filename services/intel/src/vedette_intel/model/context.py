"""What a file says of a value for people to read, and the forms in which it is searched. No I/O."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from vedette_schema.text import fold

Field = Literal["tags", "malware", "actors", "reports", "comments", "references"]
Context = dict[Field, list[str]]  # with no empty list

# How many texts of each field a claim keeps, and how many characters of each.
LIMITS: Mapping[Field, tuple[int, int]] = {
    "malware": (10, 120),
    "actors": (10, 120),
    "tags": (30, 120),
    "reports": (5, 255),
    "comments": (5, 500),
    "references": (10, 500),
}
_SHARED_WORDS: tuple[Field, ...] = ("malware", "actors", "reports", "tags")
_MAX_WORDS_BYTES = 2600  # PostgreSQL indexes no longer text
_LINK = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)


def of(**given: Iterable[str]) -> Context | None:
    """The texts of each field, on one line each and cut to size."""
    context: Context = {}
    for field, (most, length) in LIMITS.items():
        if said := given.get(field):
            if field == "references":  # a link that is cut short leads nowhere
                said = [each for each in said if len(each) <= length and _LINK.fullmatch(each)]
            if texts := _distinct(_one_line(each, length) for each in said)[:most]:
                context[field] = texts
    return context or None


def merged(held: Context | None, new: Context | None) -> Context | None:
    """Both together. Past a field's limit, the oldest texts go."""
    if not held or not new or held == new:
        return held or new
    return held | {
        field: _distinct([*held.get(field, ()), *texts])[-LIMITS[field][0] :]
        for field, texts in new.items()
    }


def term(field: Field, name: str) -> str:
    return f"{field}:{fold(name)}"


def terms(context: Context) -> list[str] | None:
    """The names that are searched for whole."""
    fields: tuple[Field, ...] = ("tags", "malware")
    return [term(field, name) for field in fields for name in context.get(field, ())] or None


def words(context: Context) -> str | None:
    """The texts to search in, a line each. Comments, which fewer may read, follow a tab.

    References are left out: a feed links each row to its own site, so they would match too much.
    """
    shared = "\n".join(fold(text) for field in _SHARED_WORDS for text in context.get(field, ()))
    whole = "\t".join([shared, *map(fold, context.get("comments", ()))])
    return whole.encode()[:_MAX_WORDS_BYTES].decode(errors="ignore") or None


def _one_line(text: str, length: int) -> str:
    """Without what PostgreSQL cannot store or a terminal would obey."""
    line = " ".join(text[: 4 * length].split())
    if not line.isprintable():
        line = "".join(filter(str.isprintable, line))
    return line[:length].strip()


def _distinct(texts: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for text in filter(None, texts):
        first.setdefault(text.casefold(), text)
    return list(first.values())

"""Reads the markings of records and tags, and combines them."""

from collections.abc import Iterable, Iterator
from typing import Any

from vedette_intel.intake.imports.entry import Entry, Item, Marking, Withdrawal
from vedette_intel.intake.imports.files import banners, tables
from vedette_schema.markings import rank

UNMARKED = Marking()
DOUBTFUL = Marking(doubtful=True)

_BLANKS = {"", "-", "n/a", "none", "null", "nan"}
# These may hold a level, or something else altogether.
_LOOSE_FIELDS = {"marking", "markings", "sharing", "sharelevel", "handling"}
_MAX_DEPTH = 12


def strictest(*markings: Marking) -> Marking:
    stated = (each.stated for each in markings if each.stated)
    return Marking(max(stated, key=rank, default=None), any(each.doubtful for each in markings))


def covers(own: Marking, other: Marking) -> bool:
    """Whether `own` is as strict as `other`, whatever the import makes of doubtful markings."""
    return rank(own.stated) >= rank(other.stated) and own.doubtful >= other.doubtful


def tellable(own: Marking, texts: Iterable[str]) -> list[str]:
    """The texts that may go with an entry so marked: none that claims a stricter marking."""
    return [text for text in texts if text and covers(own, within(text))]


def applied(marking: Marking, items: Iterable[Item]) -> Iterator[Item]:
    """The items, none of them marked more loosely than this."""
    for item in items:
        if isinstance(item, Entry | Withdrawal):
            unmarked = item.marking == UNMARKED
            item.marking = marking if unmarked else strictest(marking, item.marking)
        yield item


def of_field(value: Any) -> Marking:
    """Of a value that is meant to be a marking, so that anything else in it is doubtful."""
    if isinstance(value, list):
        return strictest(*(DOUBTFUL if isinstance(v, list) else of_field(v) for v in value))
    if value is None or (isinstance(value, str) and value.strip().lower() in _BLANKS):
        return UNMARKED
    if isinstance(value, str) and (level := banners.level(value)):
        return Marking(level)
    parts = value.values() if isinstance(value, dict) else [value]
    found = strictest(*(_of_text(f"TLP:{each}") for each in parts if isinstance(each, str)))
    return Marking(found.stated, doubtful=True)


def within(value: Any, depth: int = 0) -> Marking:
    """The strictest marking anywhere in a value: in a `tlp` field, a tag or a note."""
    if isinstance(value, str):
        return _of_text(value) if banners.may_mention(value) else UNMARKED
    if depth > _MAX_DEPTH or not isinstance(value, dict | list):
        return UNMARKED
    parts = list(value.values()) if isinstance(value, dict) else value
    found = [within(each, depth + 1) for each in parts if isinstance(each, dict | list)]
    texts = [each for each in parts if isinstance(each, str)]
    if banners.may_mention(" ".join(texts)):
        found += map(within, texts)
    if isinstance(value, dict):
        found += (of_field(value[name]) for name in filter(tables.is_marking, value))
        loose = (value[name] for name in _LOOSE_FIELDS.intersection(value))
        found += (Marking(banners.level(each)) for each in loose if isinstance(each, str))
    return strictest(*found) if found else UNMARKED


def _of_text(text: str) -> Marking:
    mentions = banners.Mentions()
    mentions.add(text)
    return Marking(*mentions.found())

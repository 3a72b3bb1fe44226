"""The first values of a file and where they stand, which a dry run shows."""

import re
from contextlib import suppress

from vedette_intel.intake.imports import entry_claims
from vedette_intel.intake.imports.entry import Entry
from vedette_intel.intake.imports.files import tables
from vedette_intel.intake.imports.records import cells, details
from vedette_intel.model import reputation
from vedette_intel.model.protection import Protection
from vedette_schema.indicators import InvalidIndicator
from vedette_schema.intel import ImportOptions, SampleEntry
from vedette_schema.wire import Timestamp

_SIZE = 100
_JSON_NAME = re.compile(r'"([^"\\\n]{1,80})"\s*:')
_SEARCHED_CHARACTERS = 100_000


class Sample:
    def __init__(self, options: ImportOptions, protection: Protection, now: Timestamp) -> None:
        self._options, self._protection, self._now = options, protection, now
        self.entries: dict[str, SampleEntry] = {}
        self._keys: list[str] = []

    def add(self, entry: Entry) -> None:
        found = entry.indicator
        if known := self.entries.get(found.value):
            known.listed = known.listed or self._lists(entry)
        elif len(self.entries) < _SIZE:
            self.entries[found.value] = SampleEntry(found.type, found.value, self._lists(entry))
            if (key := _key_of(entry)) is not None:
                self._keys.append(key)

    def fields(self, heads: list[list[str]]) -> list[str]:
        """The fields that held the values, spelled as in the first lines of the files."""
        spellings: dict[str, str] = {}
        for head in heads if self._keys else []:
            spellings = _spellings(head) | spellings
        names = (
            spellings.get(key) or (f"column {int(key) + 1}" if key.isdecimal() else key)
            for key in self._keys
        )
        return list(dict.fromkeys(names))

    def _lists(self, entry: Entry) -> bool:
        found, options, now = entry.indicator, self._options, self._now
        if entry.context or found.type == "cve" or entry_claims.is_too_old(entry, options, now):
            return False
        is_enough = entry_claims.weight_of(entry, options) > reputation.evidence_for(
            reputation.LISTED
        )
        return is_enough and not self._protection.reason(found.type, found.value)


def _key_of(entry: Entry) -> str | None:
    """The field of its record that holds the entry's value. One named for indicators is first."""
    record = entry.record or {}
    for key in sorted(record, key=lambda key: (tables.kind(key) != "any", not tables.kind(key))):
        for text in details.listed(record[key]):
            with suppress(InvalidIndicator):
                held = cells.read(text, entry.indicator.type) if isinstance(text, str) else []
                if any(each.value == entry.indicator.value for each in held):
                    return key
    return None


def _spellings(head: list[str]) -> dict[str, str]:
    names = _JSON_NAME.findall("\n".join(head)[:_SEARCHED_CHARACTERS])
    if not names and (layout := tables.layout(head)):
        names = layout.columns
        if len(names) == 1:  # The reader of tables renames a lone column.
            return dict.fromkeys(("value", "domain"), names[0])
    return {tables.key(name): name for name in reversed(names)}

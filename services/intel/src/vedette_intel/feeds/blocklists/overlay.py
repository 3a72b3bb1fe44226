"""Lays an organisation's marked entries over a shared list. No I/O."""

import re

from vedette_domain.long_text import lines_of, pieces_of
from vedette_intel.feeds.blocklists.store import Entries

_VALUE = re.compile(r'"((?:[^"\\]|\\.)*+)"')  # the first string of a detailed line


def laid_over(shared: Entries, own: Entries, *, detailed: bool) -> Entries:
    """The marked entries that the shared list lacks, followed by the shared list."""

    def value(line: str) -> str:
        return _VALUE.split(line, maxsplit=1)[1] if detailed else line

    added = {value(line): line for line in lines_of(own.text)}
    if added:
        for line in lines_of(shared.text):
            added.pop(value(line), None)
    return Entries(
        [*pieces_of(added.values()), *shared.text],
        max(filter(None, [shared.faded, own.faded]), default=None),
        min(filter(None, [shared.fades, own.fades]), default=None),
    )

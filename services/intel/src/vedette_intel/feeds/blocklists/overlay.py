"""Lays an organisation's marked entries over a shared list. No I/O."""

from vedette_domain.long_text import lines_of, pieces_of
from vedette_intel.feeds.blocklists.store import Entries


def laid_over(shared: Entries, own: Entries) -> Entries:
    """The marked entries that the shared list lacks, followed by the shared list."""
    added = {_value(line): line for line in lines_of(own.text)}
    if added:
        for line in lines_of(shared.text):
            added.pop(_value(line), None)
    return Entries(
        [*pieces_of(added.values()), *shared.text],
        max(filter(None, [shared.faded, own.faded]), default=None),
        min(filter(None, [shared.fades, own.fades]), default=None),
    )


def _value(line: str) -> str:
    return line.partition("\t")[0]

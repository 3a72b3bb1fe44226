"""Judges a file by comparing it with the last one that was accepted. No I/O."""

import hashlib

import msgspec

from vedette_schema.intel import ImportResult
from vedette_schema.wire import Timestamp

# For a feed with fewer entries than this, losing half of them is an ordinary change.
_SMALLEST_GUARDED = 4
# A file that has shrunk is refused if more than one line in this many is newly unreadable.
_LINES_PER_FAULT = 10
# Formats that any text can pass for. The others are recognised by their structure, and valid files
# of them often skip many records.
_LOOSE_FORMATS = ("list", "csv", "text")


class Shape(msgspec.Struct, kw_only=True):
    """A summary of a fetched file, by which an error page can be told from the real feed."""

    format: str | None = None  # unknown until a file with entries has been accepted
    entries: int = 0
    removals: int = 0  # withdrawn, or kept only as context
    skipped: int = 0
    causes: list[str] = []  # digests of why the first lines were skipped
    tlp: int = 0  # the rank of the strictest marking
    clear_entries: int = 0
    # A file with this fingerprint says nothing new, until one of its dates passes.
    fingerprint: str | None = None
    next_date: Timestamp | None = None

    @classmethod
    def of(cls, result: ImportResult, format: str | None = None) -> "Shape":
        causes = (each.cause.removeprefix(f"record {each.line}: ") for each in result.problems)
        return cls(
            # JSON Lines with one record cannot be told from a document.
            format=format or ("json" if result.format == "jsonl" else result.format),
            entries=sum(result.by_type.values()),
            removals=result.withdrawn + result.noted,
            skipped=result.skipped,
            causes=[hashlib.sha256(ascii(each).encode()).hexdigest()[:8] for each in causes],
        )

    def covers(self, fingerprint: str, now: Timestamp) -> bool:
        return fingerprint == self.fingerprint and not (self.next_date and self.next_date <= now)

    @property
    def readable(self) -> int:
        return self.entries + self.removals


def fault(before: Shape, now: Shape, *, format_given: bool) -> str | None:
    """Why the file seems not to be the feed, if so. Unlike shrinking, repeats do not excuse it."""
    if before.format and now.format != before.format:
        return f"The source changed its format from {before.format} to {now.format}"
    if not before.format and now.format == "text" and not format_given:
        return "The source answered with prose, which may be an error notice"
    strange = _newly_unreadable(before, now)
    if has_shrunk(before, now):
        too_many = strange * _LINES_PER_FAULT > now.readable
    elif before.format:
        was_as_bad = before.skipped >= before.readable > 0 and 2 * now.entries > before.entries
        too_many = strange >= now.readable and not was_as_bad
    else:
        too_many = strange >= now.readable and now.format in _LOOSE_FORMATS
    if strange and too_many:
        return (
            f"{now.skipped:,} of the source's {now.skipped + now.readable:,} lines are unreadable, "
            "so it may be an error notice"
        )
    return None


def has_shrunk(before: Shape, now: Shape) -> bool:
    """Whether half or more of the entries are gone, not counting those explicitly withdrawn."""
    left = now.entries + max(now.removals - before.removals, 0)
    return 2 * left <= before.entries and before.entries >= (_SMALLEST_GUARDED if left else 1)


def _newly_unreadable(before: Shape, now: Shape) -> float:
    """Estimate how many lines were skipped for a cause that the last accepted file did not have.

    So a title line that the feed always has does not count. Only the first causes are known, and
    they serve as a sample.
    """
    unfamiliar = sum(cause not in before.causes for cause in now.causes)
    return now.skipped * unfamiliar / max(len(now.causes), 1)

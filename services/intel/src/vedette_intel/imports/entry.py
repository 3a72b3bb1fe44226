"""What a reader finds in a file."""

import msgspec

from vedette_schema.indicators import Indicator
from vedette_schema.intel import Category, Problem
from vedette_schema.wire import Object, Severity, Timestamp


class Entry(msgspec.Struct, gc=False):
    """An indicator, with what the file says of it."""

    indicator: Indicator
    category: Category | None = None
    severity: Severity | None = None
    confidence: float | None = None  # 0 to 1
    first_seen: Timestamp | None = None
    last_seen: Timestamp | None = None
    metadata: Object | None = None  # such as ports, malware, mitreIds and campaign


Item = Entry | Problem


class NotReadable(Exception):
    """The file as a whole cannot be read. The message says why."""

"""What a reader finds in a file."""

import msgspec

from vedette_intel.model.context import Context
from vedette_schema.indicators import Indicator
from vedette_schema.intel import Category, Problem
from vedette_schema.markings import Tlp
from vedette_schema.wire import Object, Severity, Timestamp


class Marking(msgspec.Struct, frozen=True, gc=False):
    """`doubtful` is a marking that cannot be read, or a MISP event that is not distributed."""

    stated: Tlp | None = None
    doubtful: bool = False


class Version(msgspec.Struct, frozen=True, gc=False):
    """Of a STIX object or a MISP attribute. A newer one replaces it, in whichever file."""

    object: str
    modified: Timestamp  # 1970 if the file does not say
    withdrawn: bool = False  # revoked, deleted, or not meant for detection


class Entry(msgspec.Struct, gc=False):
    """An indicator, with what the file says of it."""

    indicator: Indicator
    category: Category | None = None
    severity: Severity | None = None
    confidence: float | None = None  # 0 to 1
    first_seen: Timestamp | None = None
    last_seen: Timestamp | None = None
    metadata: Object | None = None  # such as ports, malware, mitreIds and campaign
    dated: Timestamp | None = None  # last seen, else modified, else published
    valid_until: Timestamp | None = None
    about: Context | None = None  # comments, tags and the like, as `context.of` leaves them
    inactive: bool = False  # its publisher says that it is offline
    context: bool = False  # stored for lookups, but never listed
    marking: Marking = Marking()
    version: Version | None = None
    record: Object | None = None  # the row or JSON object that it was read from


class Withdrawal(msgspec.Struct, gc=False):
    """A version that holds no entry: it is revoked, deleted or benign."""

    version: Version
    marking: Marking = Marking()


class Notice(msgspec.Struct):
    """A warning about the whole file."""

    text: str


Item = Entry | Withdrawal | Problem | Notice


class NotReadable(Exception):
    """The file as a whole cannot be read. The message says why."""


class Unsupported(NotReadable):
    """The file is sound, but of a kind that is not read."""

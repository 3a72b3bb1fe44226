"""The files that globs match, without the copies that rotation leaves."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

# Where syslog daemons put what no parser names.
SYSLOG_FILES = ("/var/log/syslog", "/var/log/messages")
# The last is how Caddy names the files that it has rolled.
_ROTATED = re.compile(
    r"\.(?:gz|bz2|xz|zst|lz4|zip|Z|old|bak|\d{1,3})$|-\d{4}-\d\d-\d\dT[\d-]{8}\.\d{3}[\w-]*\.log$"
)
_DATE_OR_NUMBER = re.compile(r"(?:[._-]\d{4}-?\d\d-?\d\d[\d_-]*|\.\d{1,2})(?=(?:\.[a-z]+)?$)")


def is_glob(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not os.path.lexists(path)


def matches(pattern: str, followed: Collection[str]) -> Iterator[str]:
    """The logs that match, and are not yet followed under any name."""
    for name in sorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207
        if name not in followed and not _is_rotated(name, followed) and _is_new(name, followed):
            yield name


def _is_rotated(name: str, followed: Collection[str]) -> bool:
    """A name with a date may be the live file, unless there is also one without."""
    original = _DATE_OR_NUMBER.sub("", name)
    if original != name and (original in followed or os.path.lexists(original)):
        return True
    return _ROTATED.search(name) is not None


def _is_new(name: str, followed: Collection[str]) -> bool:
    # A name that is not text could be neither saved nor told to fleet.
    is_file = name.isprintable() and os.path.isfile(name)  # noqa: PTH113 (Path.is_file may raise)
    return is_file and os.path.realpath(name) not in map(os.path.realpath, followed)

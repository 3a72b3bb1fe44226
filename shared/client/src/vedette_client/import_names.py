"""The name of a file's import. Intel adds up what one reporter sends under one name."""

import hashlib
import os
import secrets
import socket
import time
from pathlib import Path

MAX_NAME = 255
# These paths lead to another file in each process.
_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/")


def import_name(path: str) -> str:
    """The same on every run for a file, and new on every run for a pipe or `-`."""
    # A last link is not followed, so that `latest.csv` stays one import when it is repointed.
    absolute = Path(path).parent.resolve() / Path(path).name
    if path == "-" or not absolute.is_file() or str(absolute).startswith(_DESCRIPTORS):
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return _fitted(f"{socket.gethostname()}:stdin:{now}:{secrets.token_hex(4)}")
    return _fitted(f"{socket.gethostname()}:{absolute}")


def _fitted(name: str) -> str:
    """If intel would refuse the name, a digest stands in for what is taken out."""
    if len(name) <= MAX_NAME and name.isprintable():
        return name
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    shown = "".join(char if char.isprintable() else "?" for char in name)
    return f"{digest}:{shown[-(MAX_NAME - len(digest) - 1) :]}"

"""Whether a file is as dpkg or rpm installed it."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

DPKG = Path("/var/lib/dpkg")
_ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256", 96: "sha384", 128: "sha512"}


def is_intact(path: str, digest: Callable[[str], str]) -> bool:
    """`digest` gives the file's digest by an algorithm. `path` has no link in it."""
    # Under a merged /usr, a package may list /bin/ls for /usr/bin/ls.
    if DPKG.exists() and path in map(os.path.realpath, _dpkg_paths(digest("md5").encode())):
        return True
    return any(
        len(listed) in _ALGORITHMS
        and os.path.realpath(name) == path
        and digest(_ALGORITHMS[len(listed)]) == listed
        for listed, name in _rpm_files(path)
    )


def _dpkg_paths(md5: bytes) -> Iterator[str]:
    """Where packages have put a file with this digest."""
    names = re.findall(rb"^ (/.*) " + md5, _content(DPKG / "status"), re.MULTILINE)
    for sums in DPKG.glob("info/*.md5sums"):
        names += [b"/" + each for each in re.findall(md5 + rb" +(.*)", _content(sums))]
    lines = _content(DPKG / "diversions").splitlines()
    diverted = dict(zip(lines[::3], lines[1::3], strict=False))
    for name in names:
        yield from map(os.fsdecode, {name, diverted.get(name, name)})


def _content(path: Path) -> bytes:
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return b""


def _rpm_files(path: str) -> Iterator[tuple[str, str]]:
    """The digest and name of each file of the packages that own the path."""
    if not shutil.which("rpm"):
        return
    command = ["rpm", "--query", "--queryformat", "[%{FILEDIGESTS} %{FILENAMES}\n]", "--file", path]
    try:
        listing = subprocess.run(command, capture_output=True, timeout=60).stdout
    except subprocess.TimeoutExpired:
        raise OSError("rpm did not say whether the file is a package's") from None
    for line in os.fsdecode(listing).splitlines():
        listed, _, name = line.partition(" ")
        yield listed, name

"""Protects the files that are as dpkg or rpm installed them."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from vedette_agent.responses.errors import Refused

DPKG = Path("/var/lib/dpkg")
SYSTEM_FOLDERS = ("/usr/", "/bin/", "/sbin/", "/lib", "/etc/", "/boot/", "/opt/", "/nix/")
_ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256", 96: "sha384", 128: "sha512"}


def check(path: str, digest: Callable[[str], str]) -> None:
    """Refuse a package's intact file. `digest` hashes it by an algorithm. `path` has no link."""
    has_dpkg, of_rpm = (DPKG / "status").exists(), _rpm_files(path)
    # Under a merged /usr, a package may list /bin/ls for /usr/bin/ls.
    by_dpkg = has_dpkg and path in map(os.path.realpath, _dpkg_paths(digest("md5").encode()))
    by_rpm = any(
        len(listed) in _ALGORITHMS
        and os.path.realpath(name) == path
        and digest(_ALGORITHMS[len(listed)]) == listed
        for listed, _, name in (line.partition(" ") for line in of_rpm or [])
    )
    if by_dpkg or by_rpm:
        raise Refused("The file is as its package installed it.")
    if not has_dpkg and of_rpm is None and path.startswith(SYSTEM_FOLDERS):
        raise Refused("The file may be a package's, and neither dpkg nor rpm can tell.")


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


def _rpm_files(path: str) -> list[str] | None:
    """A line for each file of the packages that own the path, or None if rpm cannot tell."""
    command = ["rpm", "--query", "--queryformat", "[%{FILEDIGESTS} %{FILENAMES}\n]", "--file", path]
    try:
        done = subprocess.run(command, capture_output=True, timeout=60)
    except (FileNotFoundError, subprocess.TimeoutExpired):
        return None
    # It also fails for a file of no package, but says that on standard output.
    return None if done.returncode and done.stderr else os.fsdecode(done.stdout).splitlines()

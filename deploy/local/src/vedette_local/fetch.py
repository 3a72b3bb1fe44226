"""Fetches one program into a prefix: `python -m vedette_local.fetch PREFIX SOURCE:PACKAGE...`

It is a process of its own, so that two fetches run side by side and Ctrl-C ends them at once.
"""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

DONE = ".done"


def from_conda_forge(package: str, prefix: Path, scratch: Path) -> None:
    # Slow to import, and most starts only look for the DONE marker.
    from rattler import Gateway, VirtualPackage, install, solve

    async def solve_and_install() -> None:
        records = await solve(
            ["conda-forge"],
            [package],
            gateway=Gateway(cache_dir=scratch / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, prefix, cache_dir=scratch / "packages", show_progress=False)

    asyncio.run(solve_and_install())


def from_debian(package: str, prefix: Path, scratch: Path) -> None:
    """Unpack the system's package without installing it, which needs no root."""
    lists, cache = scratch / "lists", scratch / "cache"
    (lists / "partial").mkdir(parents=True)
    cache.mkdir()
    options = [f"Dir::State::lists={lists}", f"Dir::Cache={cache}", "Acquire::Languages=none"]
    apt = ["apt-get", "-qq", *(word for option in options for word in ("-o", option))]
    # One broken source fails the update, though the others may well have the package.
    subprocess.run([*apt, "update"], check=False)
    subprocess.run([*apt, "download", package], cwd=scratch, check=True)
    [archive] = scratch.glob("*.deb")
    subprocess.run(["dpkg-deb", "-x", archive, prefix], check=True)


SOURCES = {"conda-forge": from_conda_forge, "debian": from_debian}


def fetch(prefix: Path, offers: list[str]) -> bool:
    """Take the first offer that works. A conda prefix cannot be moved, so it is made in place."""
    scratch = prefix.with_name(f"{prefix.name}.scratch")
    for offer in offers:
        source, _, package = offer.partition(":")
        for unfinished in (prefix, scratch):
            shutil.rmtree(unfinished, ignore_errors=True)
        scratch.mkdir()
        try:
            SOURCES[source](package, prefix, scratch)
        except Exception as error:  # rattler's errors have no common base.
            print(f"{source}: {error}", file=sys.stderr)
        else:
            (prefix / DONE).touch()
            return True
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return False


def main(prefix: Path, offers: list[str]) -> int:
    os.umask(0o022)  # Root runs PostgreSQL as another user, who must be able to read it.
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_name(f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return 0 if (prefix / DONE).exists() or fetch(prefix, offers) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))

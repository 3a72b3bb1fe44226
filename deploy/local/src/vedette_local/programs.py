"""Finds PostgreSQL and nats-server: an override, then this machine's own, then a fetched copy."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vedette_local.child import Child, stop_together
from vedette_local.errors import LocalError
from vedette_local.fetch import DONE


@dataclass(frozen=True)
class Program:
    name: str
    override: str
    usual_folders: tuple[str, ...]
    oldest: tuple[int, int]
    cache_name: str
    offers: tuple[str, ...]
    advice: str
    major: int | None = None
    companion: str | None = None

    @property
    def wanted(self) -> str:
        version = self.major or "{}.{} or later".format(*self.oldest)
        return f"{self.name} {version}"


NATS = Program(
    name="nats-server",
    override="VEDETTE_NATS_SERVER",
    usual_folders=("usr/sbin", "usr/local/bin", "opt/homebrew/bin"),
    oldest=(2, 9),
    cache_name="nats-server",
    offers=("debian:nats-server", "conda-forge:nats-server>=2.9"),
    advice="apt install nats-server, or brew install nats-server",
)

POSTGRES = Program(
    name="postgres",
    override="VEDETTE_POSTGRES",
    usual_folders=(
        "usr/lib/postgresql/*/bin",
        "usr/pgsql-*/bin",
        "usr/local/pgsql/bin",
        "usr/local/opt/postgresql*/bin",
        "opt/homebrew/opt/postgresql*/bin",
    ),
    oldest=(15, 0),
    cache_name="postgresql-17",
    offers=("conda-forge:postgresql=17",),
    advice="apt install postgresql, or brew install postgresql@17",
    companion="initdb",
)


def postgres_for(major: int | None) -> Program:
    """An existing cluster opens only with the major version that made it."""
    if major is None:
        return POSTGRES
    offers = (f"conda-forge:postgresql={major}",)
    return replace(POSTGRES, major=major, cache_name=f"postgresql-{major}", offers=offers)


def locate(
    programs: Sequence[Program],
    logs: Path,
    *,
    force_fetch: bool = False,
    say: Callable[[str], None] = lambda _: None,
) -> list[Path]:
    """Each program's executable. Those that are missing are fetched side by side."""
    found = {program: _find(program, force_fetch) for program in programs}
    fetches = {program: _fetcher(program, logs) for program in programs if not found[program]}
    if fetches and os.environ.get("VEDETTE_AIRGAP", "").strip().lower() in ("1", "true"):
        missing = " and ".join(program.wanted for program in fetches)
        raise LocalError(f"VEDETTE_AIRGAP is on, so nothing is fetched. Install {missing}.")
    try:
        for program, fetch in fetches.items():
            say(f"Fetching {program.name} into {_prefix(program)}")
            fetch.start()
        return [found[program] or _collect(program, fetches[program]) for program in programs]
    finally:
        stop_together(list(fetches.values()))


def cache_folder() -> Path:
    if chosen := os.environ.get("VEDETTE_CACHE_DIR"):
        return Path(chosen).absolute()
    if os.geteuid() == 0:  # PostgreSQL's user cannot reach into root's home.
        return Path("/var/cache/vedette")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vedette"


def _find(program: Program, force_fetch: bool) -> Path | None:
    if force_fetch:
        return _fetched(program)
    if chosen := os.environ.get(program.override):
        if not _suits(program, Path(chosen).resolve()):
            raise LocalError(f"{program.override}: {chosen} is not a usable {program.wanted}.")
        return Path(chosen).resolve()
    return next((p for p in _installed(program) if _suits(program, p)), None) or _fetched(program)


def _installed(program: Program) -> Iterator[Path]:
    folders = [Path(folder) for folder in os.get_exec_path()]
    for pattern in program.usual_folders:
        folders += sorted(Path("/").glob(pattern), reverse=True)
    return (Path(os.path.realpath(folder / program.name)) for folder in folders)


def _suits(program: Program, path: Path) -> bool:
    try:
        answer = subprocess.run([path, "--version"], capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return False
    version = re.search(r"([0-9]+)\.([0-9]+)", answer.stdout)
    return (
        version is not None
        and (int(version[1]), int(version[2])) >= program.oldest
        and program.major in (None, int(version[1]))
        and (program.companion is None or path.with_name(program.companion).exists())
        and (program.name != POSTGRES.name or os.geteuid() != 0 or _open_to_all(path))
    )


def _open_to_all(path: Path) -> bool:
    return all(step.stat().st_mode & 0o001 for step in (path, *path.parents))


def _prefix(program: Program) -> Path:
    return cache_folder() / program.cache_name


def _fetched(program: Program) -> Path | None:
    prefix = _prefix(program)
    if not (prefix / DONE).exists():
        return None
    places = (prefix / folder / program.name for folder in ("bin", "usr/sbin", "usr/bin"))
    return next((path for path in places if path.exists()), None)


def _fetcher(program: Program, logs: Path) -> Child:
    command = [sys.executable, "-Pm", "vedette_local.fetch", str(_prefix(program)), *program.offers]
    return Child(f"fetch-{program.name}", command, logs)


def _collect(program: Program, fetch: Child) -> Path:
    detail = f"Remove {_prefix(program)} to fetch it again."
    try:
        fetch.finish()
    except LocalError as error:
        detail = str(error)
    if path := _fetched(program):
        return path
    raise LocalError(
        f"Found no {program.wanted}, and could not fetch it. Install it ({program.advice}), "
        f"or set {program.override} to its path.\n{detail}"
    )

"""Packs the agent and what it needs as a zip of wheels, with no network and no package index."""

import asyncio
import base64
import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from vedette_fleet.telemetry.installers.requirements import Platform, Source, choose
from vedette_runtime.errors import NotFound

_PACKAGES = ("vedette_agent", "vedette_client", "vedette_schema")
_CHUNK = 1 << 18


class Archive(NamedTuple):
    """A file with no name, so that it goes when the worker does."""

    descriptor: int
    size: int
    digest: str

    def chunks(self) -> Iterator[bytes]:
        return (os.pread(self.descriptor, _CHUNK, at) for at in range(0, self.size, _CHUNK))


class Wheels:
    """Packs each set of wheels once, however many kinds of host it suits."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._packed: dict[tuple[tuple[str, str, Path | None], ...], Archive] = {}
        self._turn = asyncio.Lock()

    async def archive(self, host: Platform) -> Archive:
        async with self._turn:
            return await asyncio.to_thread(self._archive, host)

    def _archive(self, host: Platform) -> Archive:
        sources = choose(host, self._folder)
        key = tuple((s.distribution.name, s.distribution.version, s.wheel) for s in sources)
        if key not in self._packed:
            with tempfile.TemporaryFile() as file:
                with ZipFile(file, "w") as archive:
                    _add(archive, "vedette_agent.zip", _own_files())
                    for source in sources:
                        _add_source(archive, source)
                file.seek(0)
                digest = base64.b64encode(hashlib.file_digest(file, "sha256").digest()).decode()
                self._packed[key] = Archive(os.dup(file.fileno()), file.tell(), digest)
        return self._packed[key]


def _own_files() -> Iterator[tuple[str, Path]]:
    for package in _PACKAGES:
        if not (spec := find_spec(package)) or not spec.origin:
            raise NotFound("Fleet cannot serve the agent, which is not installed beside it.")
        folder = Path(spec.origin).parent
        yield from ((str(each.relative_to(folder.parent)), each) for each in folder.rglob("*"))


def _add_source(archive: ZipFile, source: Source) -> None:
    if source.wheel:
        archive.write(source.wheel, source.wheel.name)
        return
    installed = source.distribution
    name = f"{installed.name.replace('-', '_')}-{installed.version}-{source.tag}.whl"
    # Commands are installed outside the packages' folder, and the agent runs none.
    files = (each for each in installed.files or [] if ".." not in each.parts)
    _add(archive, name, ((str(each), Path(each.locate())) for each in files))


def _add(archive: ZipFile, name: str, files: Iterable[tuple[str, Path]]) -> None:
    with (
        archive.open(name, "w") as member,
        ZipFile(member, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as wheel,
    ):
        for inside, path in files:
            if path.is_file() and path.suffix != ".pyc":
                wheel.write(path, inside)

"""Has a container taken apart by another process, within limits of time and memory.

The libraries are native code, which a thread could neither interrupt nor survive a crash of.
"""

import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import weakref
from contextlib import ExitStack, suppress
from typing import IO, Any, cast

import psutil

from vedette_intel.intake.imports.containers.parts import Part
from vedette_intel.intake.imports.files.text import FileTooLarge, TextFile, UnreadableFile
from vedette_intel.intake.imports.spool import require_room

_MIB = 1024 * 1024
_SECONDS = 15  # of a processor's time, with one more for each MiB
_MAX_MEMORY = 1024 * _MIB
_PROGRAM = [sys.executable, "-P", "-m", "vedette_intel.intake.imports.containers.conversion"]
# The service's other variables hold its secrets.
_VARIABLES = {"PYTHONPATH", "PYTHONHOME", "TMPDIR", "LD_LIBRARY_PATH"}


class Unpacked:
    """The parts are in one nameless temporary file, which lasts as long as this object."""

    def __init__(self, file: TextFile, max_document_bytes: int) -> None:
        with ExitStack() as stack:
            output = stack.enter_context(tempfile.TemporaryFile())
            _convert(file, output, max_document_bytes)
            output.seek(0)
            archive = stack.enter_context(tarfile.open(fileobj=output, mode="r:"))
            *members, last = archive.getmembers()
            if cause := last.pax_headers.get("too_large"):
                raise FileTooLarge(cause)
            if cause := last.pax_headers.get("unreadable"):
                raise UnreadableFile(cause)
            self.kind = last.pax_headers["kind"]
            self.parts = [_part(archive, member) for member in members]
            weakref.finalize(self, stack.pop_all().close)


def _part(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Part:
    said: Any = member.pax_headers
    content = cast("IO[bytes]", archive.extractfile(member))
    return Part(
        cast("Any", member.name), said["name"], content, member.size, said["format"] or None
    )


def _convert(file: TextFile, output: IO[bytes], max_document_bytes: int) -> None:
    with tempfile.TemporaryFile() as copy:
        for block in file.blocks():
            require_room(copy.tell())
            copy.write(block)
        seconds = _SECONDS + copy.tell() // _MIB
        copy.seek(0)
        with subprocess.Popen(
            [*_PROGRAM, *map(str, (seconds, file.max_bytes, max_document_bytes))],
            stdin=copy,
            stdout=output,
            stderr=subprocess.DEVNULL,  # A library's complaint may quote marked values.
            env={name: os.environ[name] for name in _VARIABLES & os.environ.keys()},
        ) as process:
            try:
                _watch(process, file)
            finally:
                process.kill()
    if process.returncode in (-signal.SIGXCPU, -signal.SIGKILL):
        raise FileTooLarge(f"reading the file takes more than the limit of {seconds} seconds")
    if process.returncode:
        raise UnreadableFile("the file is damaged, and could not be taken apart")


def _watch(process: subprocess.Popen[bytes], file: TextFile) -> None:
    while process.poll() is None:
        if file.cancelled:
            raise UnreadableFile("the import was cancelled")
        require_room(file.max_bytes)
        with suppress(psutil.Error, subprocess.TimeoutExpired):
            # macOS does not enforce a limit that is set on memory.
            if psutil.Process(process.pid).memory_info().rss > _MAX_MEMORY:
                raise FileTooLarge(
                    f"reading the file takes more than the limit of {_MAX_MEMORY // _MIB:,} MiB "
                    "of memory"
                )
            process.wait(0.05)

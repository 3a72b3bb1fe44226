"""Killing the very process that was seen."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from vedette_agent.findings import SeenProcess
from vedette_agent.masking import masked
from vedette_agent.responses.errors import Refused
from vedette_schema.wire import Object, Wire

_KERNEL_THREAD = 0x00200000
_SSHD = ("sshd", "sshd-session", "sshd-auth")
_SYSTEM_FOLDERS = ("/usr/", "/bin/", "/sbin/", "/opt/", "/nix/", "/snap/")


class Process(Wire):
    """`program` is the executable's device and inode, which renaming it does not change."""

    boot: str
    pid: int
    started: int
    program: tuple[int, int]


def identify(seen: SeenProcess) -> tuple[Process, Object]:
    """The process, and what to show of it, if it is still as it was seen and may be killed."""
    with _opened(seen.pid) as pidfd:
        process = _inspect(pidfd, seen.pid, seen.started)
        if _executable(pidfd) != seen.executable:
            raise Refused("The process now runs another program.")
        command = _read(pidfd, "cmdline").replace(b"\0", b" ").decode(errors="replace").strip()
        return process, {"commandLine": masked(command), "uid": int(_status(pidfd, b"Uid:"))}


def kill(process: Process) -> None:
    if process.boot != _boot():
        raise Refused("The host has restarted since the process was seen.")
    with _opened(process.pid) as pidfd:
        if _inspect(pidfd, process.pid, process.started) != process:
            raise Refused("The process now runs another program.")
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)


def is_sshd(path: str, owner: int) -> bool:
    """The name is not enough, since malware often takes it."""
    return Path(path).name in _SSHD and owner == 0 and path.startswith(_SYSTEM_FOLDERS)


@contextmanager
def _opened(pid: int) -> Iterator[int]:
    """A process's folder in /proc serves as a pidfd, and never comes to mean another process."""
    try:
        pidfd = os.open(f"/proc/{pid}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield pidfd
        finally:
            os.close(pidfd)
    except (FileNotFoundError, ProcessLookupError):
        raise Refused("The process has ended.") from None


def _inspect(pidfd: int, pid: int, started: int) -> Process:
    fields = _read(pidfd, "stat").rpartition(b")")[2].split()
    parent, session, flags, start = (int(fields[index]) for index in (1, 3, 6, 19))
    leader = int(_status(pidfd, b"Tgid:"))  # a signal to a thread would kill its whole process
    if start != started:
        raise Refused("The process has ended, and another has its id.")
    if leader == 1 or flags & _KERNEL_THREAD:
        raise Refused("Process 1 and the kernel's threads are never killed.")
    if leader == os.getpid() or (parent, session) == (os.getpid(), os.getsid(0)):
        raise Refused("The agent never kills itself.")
    program = os.stat("exe", dir_fd=pidfd)
    if is_sshd(_executable(pidfd), program.st_uid):
        raise Refused("sshd is never killed.")
    return Process(_boot(), pid, started, (program.st_dev, program.st_ino))


def _executable(pidfd: int) -> str:
    """Spelled as in a finding, or a name that is not UTF-8 would save its process."""
    return os.readlink(b"exe", dir_fd=pidfd).decode(errors="replace").removesuffix(" (deleted)")


def _status(pidfd: int, name: bytes) -> bytes:
    return _read(pidfd, "status").partition(b"\n" + name)[2].split()[0]


def _read(pidfd: int, name: str) -> bytes:
    with open(name, "rb", opener=partial(os.open, dir_fd=pidfd)) as file:
        return file.read(1 << 16)


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()

"""What /proc says of a process. psutil hides the exact start and the marks that an exec leaves."""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

MAX_COMMAND_BYTES = 128 * 1024
_FORKED_WITHOUT_EXEC, _KERNEL_THREAD = 0x40, 0x200000
_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_CAP_SYS_PTRACE = 1 << 19
_MAX_ANCESTORS = 32


class Stat(NamedTuple):
    """`started` is in clock ticks since the boot. An exec changes `name` or `stack`."""

    parent: int
    started: int
    name: bytes
    stack: bytes
    is_fork: bool
    is_kernel: bool

    @property
    def started_at(self) -> float:
        booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        return booted + self.started / _TICKS_A_SECOND


class Program(NamedTuple):
    """What a process runs. `executable` is None where the agent may not see it."""

    executable: str | None
    command_line: str


def pids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208


def stat(pid: int) -> Stat | None:
    name, _, rest = _read(pid, "stat").rpartition(b") ")
    if len(fields := rest.split(maxsplit=26)) <= 26:
        return None
    # `fields` begins with the third of those that proc_pid_stat(5) numbers.
    parent, flags, started, stack = int(fields[1]), int(fields[6]), int(fields[19]), fields[25]
    is_fork, is_kernel = bool(flags & _FORKED_WITHOUT_EXEC), bool(flags & _KERNEL_THREAD)
    return Stat(parent, started, name, stack, is_fork, is_kernel)


def program(pid: int) -> Program | None:
    """None for a process that has ended, or is in the middle of an exec."""
    executable = link(pid, "exe")
    arguments = _read(pid, "cmdline", MAX_COMMAND_BYTES)
    return Program(executable, command_line(arguments)) if arguments else None


def command_line(arguments: bytes) -> str:
    """From arguments that are separated by NULs."""
    return arguments[:MAX_COMMAND_BYTES].rstrip(b"\0").replace(b"\0", b" ").decode(errors="replace")


def link(pid: int, name: str) -> str | None:
    with suppress(OSError):
        target = os.fsencode(Path(f"/proc/{pid}/{name}").readlink())
        return target.decode(errors="replace").removesuffix(" (deleted)")
    return None


def user_id(pid: int) -> int | None:
    """The effective one."""
    ids = _read(pid, "status").partition(b"\nUid:")[2].split(maxsplit=2)
    return int(ids[1]) if ids else None


def login_id(pid: int) -> int | None:
    return int(text) if (text := _read(pid, "loginuid")) else None


def descends_from(pid: int, ancestor: int) -> bool:
    """A process counts as its own descendant."""
    for _ in range(_MAX_ANCESTORS):
        if pid == ancestor or (found := stat(pid)) is None:
            break
        pid = found.parent
    return pid == ancestor


@cache
def boot_id() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return ""


def is_ours() -> bool:
    """Whether /proc numbers processes as the agent's own namespace does."""
    return Path("/proc/self").resolve().name == str(os.getpid())


def shows_all() -> bool:
    """Whether the agent may see other users' processes, and the programs that they run."""
    held = _read(os.getpid(), "status", 65536).partition(b"\nCapEff:")[2].split(maxsplit=1)
    return bool(held and int(held[0], 16) & _CAP_SYS_PTRACE and stat(1))


def _read(pid: int, name: str, most: int = 4096) -> bytes:
    """Empty if it cannot be read. This runs all day, and a file object would double its cost."""
    try:
        descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
        try:
            return os.read(descriptor, most)
        finally:
            os.close(descriptor)
    except OSError:
        return b""

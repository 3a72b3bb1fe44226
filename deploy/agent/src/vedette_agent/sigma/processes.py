"""Process starts, and a way to notice them that needs no privilege: polling /proc."""

import pwd
import time
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from vedette_agent.findings import SeenProcess
from vedette_agent.sigma import procfs
from vedette_agent.sigma.procfs import Program, Stat
from vedette_agent.sigma.records import Record
from vedette_agent.sigma.sources import FULL_TEXT
from vedette_schema.attacks import SUSPICIOUS_PROCESS

# Most execs soon follow a fork, so a new process is looked at in each of its first polls. The
# others are looked at in turn.
YOUNG_POLLS = 8
POLLS_A_ROUND = 40


class Start(NamedTuple):
    """A program that a process began to run. `started` is given only if it surely still runs."""

    id: str
    at: float
    pid: int
    started: int | None
    program: Program
    user_id: int | None
    login_id: int | None
    folder: str | None
    parent_pid: int | None
    parent: Program | None

    def record(self) -> Record:
        executable, command_line = self.program
        fields = {
            FULL_TEXT: command_line,
            "Image": executable,
            "CommandLine": command_line,
            "CurrentDirectory": self.folder,
            "User": None if self.user_id is None else _user_name(self.user_id),
            "LogonId": self.login_id,
            "ProcessId": self.pid,
            "ParentProcessId": self.parent_pid,
            "ParentImage": self.parent.executable if self.parent else None,
            "ParentCommandLine": self.parent.command_line if self.parent else None,
        }
        details = {
            "pid": self.pid,
            "executable": executable,
            "commandLine": command_line,
            "user": fields["User"],
            "parent": fields["ParentImage"],
            "parentPid": self.parent_pid,
        }
        subject = f"{executable} {command_line}"
        record_id, process = self.id, None
        if self.started is not None:
            # The same from auditd as from /proc, and after the agent's restart.
            record_id = f"{procfs.boot_id()} {self.pid} {self.started} {subject}"
            process = SeenProcess(self.pid, self.started, executable) if executable else None
        known = {name: value for name, value in fields.items() if value is not None}
        return Record(
            record_id, self.at, "process", known, SUSPICIOUS_PROCESS, details, subject, "", process
        )


class ProcessTable:
    """Its first poll gives all that are running. It leaves out `agent` and its descendants."""

    def __init__(self, agent: int) -> None:
        self._agent = agent
        self._seen: dict[int, Stat | None] = {}
        self._young: deque[set[int]] = deque(maxlen=YOUNG_POLLS)
        self._turn = 0

    def poll(self) -> Iterator[Start]:
        running = procfs.pids()
        for pid in self._seen.keys() - running:
            del self._seen[pid]
        self._young.append(running - self._seen.keys())
        self._turn = (self._turn + 1) % POLLS_A_ROUND
        due = set(list(self._seen)[self._turn :: POLLS_A_ROUND]).union(*self._young)
        for pid in sorted(due & running):
            before, now = self._seen.setdefault(pid, None), procfs.stat(pid)
            # A change of parent alone is no start.
            if now is None or now.is_kernel or (before and before[1:] == now[1:]):
                continue
            if (start := _start(pid, now)) and procfs.stat(pid) == now:
                self._seen[pid] = now
                if not _is_copy(start, now) and not procfs.descends_from(pid, self._agent):
                    yield start._replace(parent_pid=None, parent=None) if now.is_fork else start


def _start(pid: int, stat: Stat) -> Start | None:
    if (program := procfs.program(pid)) is None:
        return None
    return Start(
        id="",
        at=time.time(),
        pid=pid,
        started=stat.started,
        program=program,
        user_id=procfs.user_id(pid),
        login_id=procfs.login_id(pid),
        folder=procfs.link(pid, "cwd"),
        parent_pid=stat.parent,
        parent=procfs.program(stat.parent),
    )


def _is_copy(start: Start, stat: Stat) -> bool:
    """A server's worker is no new program. A daemon, which forked to leave its parent, is."""
    parent = start.parent
    return stat.is_fork and parent is not None and parent.executable == start.program.executable


@lru_cache(maxsize=256)
def _user_name(user_id: int) -> str:
    try:
        return pwd.getpwuid(user_id).pw_name.encode(errors="replace").decode()
    except KeyError:
        return str(user_id)

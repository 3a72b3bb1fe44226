"""auditd's log, as its own records and as the process starts that they describe."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vedette_agent.logs.file import LogFile
from vedette_agent.logs.source import CHUNK_BYTES, Position
from vedette_agent.recent import Recent
from vedette_agent.sigma import audit_format, procfs
from vedette_agent.sigma.audit_format import Line
from vedette_agent.sigma.processes import Start
from vedette_agent.sigma.procfs import Program
from vedette_agent.sigma.records import Fields, Record, without_numbers
from vedette_agent.sigma.sources import FIELDS, FULL_TEXT
from vedette_agent.state import State
from vedette_schema.attacks import SUSPICIOUS_LOG
from vedette_schema.wire import Wire

FILE = "audit-position.json"
SAVE_SECONDS = 10
# How long an exec is taken to say what its pid runs, since the log does not tell of exits.
TRUSTED_SECONDS = 60
_CLOCK_ERROR_SECONDS = 0.02  # auditd's times and a process's start both come from coarse clocks
_MAX_LINES = 1000  # of one event
_MAX_EXECS = 512
_MAX_PARENT_COMMAND = 4096
# Only the enriched format has SYSCALL, so its absence says nothing.
_ABSENT = dict.fromkeys(name for name in FIELDS["auditd"] if name != "SYSCALL")


class _Saved(Wire):
    """`agent` is the pid that the agent had, whose children may be in the lines not yet read."""

    position: Position
    agent: int


class _Exec(NamedTuple):
    at: float
    program: Program
    is_agents: bool


class AuditLog:
    """Leaves out what the process `agent` and its descendants do."""

    def __init__(self, state: State, path: Path, agent: int) -> None:
        self._state = state
        self._saved = state.load(FILE, _Saved, "auditd's log is read from its present end.")
        self._file = LogFile(path, self._saved.position if self._saved else None)
        self._agent, self._began = agent, time.time()
        self._earlier_agent = self._saved.agent if self._saved else agent
        self._unfinished: dict[str, list[Line]] = {}
        self._execs: Recent[int, _Exec] = Recent(_MAX_EXECS)
        self._done_to = self._file.position
        self._save_at = 0.0
        self.has_more = False

    def read(self) -> list[Record]:
        """Some of what is new. It may raise `OSError`."""
        self._save()
        before, messages = self._file.position, self._file.read()
        size = sum(len(each.text) for each in messages or ())
        # After a short read, auditd gets time to write the rest of its last event.
        self.has_more = messages == [] or size > CHUNK_BYTES / 2
        events, touched = self._unfinished, set()
        for line in filter(None, (audit_format.parse(each.text) for each in messages or ())):
            if len(lines := events.setdefault(line.event, [])) < _MAX_LINES:
                lines.append(line)
            touched.add(line.event)
        # A system call's lines end with PROCTITLE, unless a filter drops it: then with silence.
        self._unfinished = {
            event: lines
            for event, lines in events.items()
            if event in touched and lines[-1].type not in ("PROCTITLE", "EOE")
        }
        self._done_to = before if self._unfinished else self._file.position
        finished = (lines for event, lines in events.items() if event not in self._unfinished)
        return [record for lines in finished for record in self._records(lines)]

    def close(self) -> None:
        self._file.close()

    def _save(self) -> None:
        if (position := self._done_to) and time.monotonic() >= self._save_at:
            saved = _Saved(position, self._agent)
            if saved != self._saved:
                self._saved, self._save_at = saved, time.monotonic() + SAVE_SECONDS
                self._state.save(FILE, saved)

    def _records(self, lines: list[Line]) -> Iterator[Record]:
        call = next((each for each in lines if each.type == "SYSCALL"), lines[0])
        arguments = audit_format.arguments(lines)
        start = self._start(call, lines, arguments)
        is_agents = self._is_agents(call)
        if start:
            executable, command_line = start.program
            program = Program(executable, command_line[:_MAX_PARENT_COMMAND])
            self._execs[start.pid] = _Exec(call.at, program, is_agents)
        if is_agents:
            return
        started = start.record() if start else None
        if started:
            yield started
        whole = [each for each in lines if each.type != "EXECVE"]
        if arguments:
            values = {f"a{number}": each for number, each in enumerate(arguments)}
            whole.append(
                Line(call.event, call.at, "EXECVE", {"argc": b"%d" % len(values)} | values)
            )
        for fields in map(_fields, whole):
            if started:
                yield started._replace(source="auditd", fields=fields)
            else:
                yield self._record(call, fields)

    def _record(self, call: Line, fields: Fields) -> Record:
        line, executable = str(fields[FULL_TEXT]), _text(call, "exe")
        details = {
            "log": self._file.name,
            "line": line,
            "pid": _number(call, "pid"),
            "executable": executable,
        }
        subject = f"{executable} {without_numbers(line)}"
        return Record(call.event, call.at, "auditd", fields, SUSPICIOUS_LOG, details, subject)

    def _start(self, call: Line, lines: list[Line], arguments: list[bytes]) -> Start | None:
        pid, parent = _number(call, "pid"), _number(call, "ppid")
        if not arguments or pid is None or parent is None:
            return None
        executable = (_text(call, "exe") or "").removesuffix(" (deleted)") or None
        program = Program(executable, procfs.command_line(b"\0".join(arguments)))
        user = _number(call, "euid")
        started, running = _running_since(pid, call.at)
        is_same = running == program and procfs.user_id(pid) == user
        earlier = self._exec_of(parent, call.at)
        return Start(
            id=call.event,
            at=call.at,
            pid=pid,
            started=started if is_same else None,
            program=program,
            user_id=user,
            login_id=_number(call, "auid"),
            folder=next((_text(each, "cwd") for each in lines if each.type == "CWD"), None),
            parent_pid=parent,
            parent=earlier.program if earlier else _running_since(parent, call.at)[1],
        )

    def _exec_of(self, pid: int, at: float) -> _Exec | None:
        found = self._execs.get(pid)
        return found if found and 0 <= at - found.at <= TRUSTED_SECONDS else None

    def _is_agents(self, call: Line) -> bool:
        pid, parent = _number(call, "pid"), _number(call, "ppid") or 0
        earlier = self._exec_of(parent, call.at)
        return (
            pid == self._agent
            or (call.at < self._began and self._earlier_agent in (pid, parent))
            or bool(earlier and earlier.is_agents)
            or procfs.descends_from(parent, self._agent)
        )


def _running_since(pid: int, at: float) -> tuple[int, Program | None] | tuple[None, None]:
    """The start and the program of the process that has the pid, if it had it at that time too."""
    before, program, after = procfs.stat(pid), procfs.program(pid), procfs.stat(pid)
    if before and before == after and before.started_at <= at + _CLOCK_ERROR_SECONDS:
        return before.started, program
    return None, None


def _fields(line: Line) -> Fields:
    values = {"type": line.type}
    for name, value in line.values.items():
        values.setdefault(name, procfs.command_line(value))
    text = " ".join(f"{name}={value}" for name, value in values.items())
    return {**_ABSENT, **values, FULL_TEXT: text[: procfs.MAX_COMMAND_BYTES]}


def _text(line: Line, name: str) -> str | None:
    return line.values.get(name, b"").decode(errors="replace") or None


def _number(line: Line, name: str) -> int | None:
    value = line.values.get(name, b"")
    return int(value) if value.isdigit() and len(value) <= 10 and int(value) < 2**32 else None

"""The messages in systemd's journal."""

import hashlib
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import field

from vedette_agent.logs.pipe import Pipe
from vedette_agent.logs.source import Message, Position, Sender

_FIELDS = "MESSAGE,SYSLOG_IDENTIFIER,SYSLOG_PID,_PID,_UID,_COMM"
_JOURNALCTL = ("journalctl", "--output=json", f"--output-fields={_FIELDS}")
_SOCKET = Path("/run/systemd/journal/socket")
_UNREADABLE = Message("", 0, "unknown", "", "", "", Sender(-1, ""))


class _Entry(msgspec.Struct):
    cursor: str = field(name="__CURSOR")
    microseconds: int = field(name="__REALTIME_TIMESTAMP")
    pid: str = field(name="_PID", default="")
    uid: int = field(name="_UID", default=0)  # the kernel's own messages have none
    command: object = field(name="_COMM", default="")
    program: object = field(name="SYSLOG_IDENTIFIER", default="")
    stated_pid: object = field(name="SYSLOG_PID", default=None)
    text: object = field(name="MESSAGE", default=None)


_decode = msgspec.json.Decoder(_Entry, strict=False).decode


class Journal:
    name = "the journal"

    def __init__(self, position: Position | None) -> None:
        self.position = position
        self._follower: tuple[subprocess.Popen[bytes], Pipe] | None = None

    @property
    def pipe(self) -> int | None:
        follower = self._follower
        return follower[1].descriptor if follower else None

    def read(self) -> list[Message] | None:
        self._follower = self._follower or self._follow()
        try:
            found = self._follower[1].read()
        except OSError:
            self.close()
            raise OSError("journalctl has stopped") from None
        return None if found is None else self._messages(found)

    def close(self) -> None:
        if self._follower:
            with self._follower[0] as process:
                process.kill()
            self._follower = None

    def _follow(self) -> tuple[subprocess.Popen[bytes], Pipe]:
        # Asked at each start, since following a journal that cannot be read shows no error.
        latest = _latest_cursor()
        if self.position is None or _journalctl("--lines=1", *self._from).returncode:
            self.position = Position(latest)
        command = [*_JOURNALCTL, "--quiet", "--follow", "--no-tail", *self._from]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        assert process.stdout
        return process, Pipe(process.stdout.fileno())

    @property
    def _from(self) -> list[str]:
        # --after-cursor would pass over an entry if the cursor's own has been deleted.
        return [f"--cursor={self.position.cursor}"] if self.position else []

    def _messages(self, lines: list[str]) -> list[Message]:
        messages = []
        for line in lines:
            try:
                entry = _decode(line)
            except msgspec.DecodeError:
                messages.append(_UNREADABLE)
                continue
            if self.position != Position(entry.cursor):
                messages.append(_message(entry))
            self.position = Position(entry.cursor)
        return messages


def is_running() -> bool:
    return _SOCKET.exists()


def _message(entry: _Entry) -> Message:
    own_id = hashlib.blake2b(entry.cursor.encode(), digest_size=16).hexdigest()
    at, command = min(entry.microseconds / 1e6, time.time()), _text(entry.command)
    program, text = _text(entry.program) or command or "unknown", _text(entry.text)
    # journald cannot name a process that has ended, as sshd's often has. Its uid is still true.
    if not command and entry.stated_pid == entry.pid:
        command = program.rpartition("/")[2]
    return Message(own_id, at, program, entry.pid, text, text, Sender(entry.uid, command))


def _text(value: object) -> str:
    """A field is a list of bytes if it is not printable, and null if it is long."""
    with suppress(TypeError, ValueError):
        if isinstance(value, list):
            return bytes(value).decode(errors="replace")
    return value if isinstance(value, str) else ""


def _journalctl(*options: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([*_JOURNALCTL, *options], stdin=subprocess.DEVNULL, capture_output=True)


def _latest_cursor() -> str:
    answer = _journalctl("--lines=1")
    try:
        return _decode(answer.stdout).cursor
    except msgspec.DecodeError:
        said = answer.stderr.decode(errors="replace").strip().splitlines()
        raise OSError(said[-1] if said else "it is empty") from None

"""sshd's messages in systemd's journal."""

import hashlib
import subprocess
import time
from contextlib import suppress

import msgspec
from msgspec import field

from vedette_agent.logs.pipe import Pipe
from vedette_agent.logs.source import Message, Position

_JOURNALCTL = ("journalctl", "--system", "--output=json", "--output-fields=MESSAGE,_PID")
# The kernel gives these fields, so a local user cannot forge sshd's lines with logger.
_OF_SSHD = ("_UID=0", "_COMM=sshd", "_COMM=sshd-session", "_COMM=sshd-auth")


class _Entry(msgspec.Struct):
    cursor: str = field(name="__CURSOR")
    microseconds: int = field(name="__REALTIME_TIMESTAMP")
    pid: str = field(name="_PID", default="")
    text: object = field(name="MESSAGE", default=None)  # a list of bytes if it is not text


_decode = msgspec.json.Decoder(_Entry, strict=False).decode


class Journal:
    name = "the journal"

    def __init__(self, position: Position | None) -> None:
        self.position = position
        self._follower: tuple[subprocess.Popen[bytes], Pipe] | None = None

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
        command = [*_JOURNALCTL, "--quiet", "--follow", "--no-tail", *self._from, *_OF_SSHD]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        assert process.stdout
        return process, Pipe(process.stdout.fileno())

    @property
    def _from(self) -> list[str]:
        # --after-cursor would pass over an entry of sshd's when the cursor's is another program's.
        return [f"--cursor={self.position.cursor}"] if self.position else []

    def _messages(self, lines: list[str]) -> list[Message]:
        messages = []
        for line in lines:
            with suppress(msgspec.DecodeError):
                entry = _decode(line)
                if self.position != Position(entry.cursor) and isinstance(entry.text, str):
                    own_id = hashlib.blake2b(entry.cursor.encode(), digest_size=16).hexdigest()
                    at = min(entry.microseconds / 1e6, time.time())
                    messages.append(Message(own_id, at, entry.pid, entry.text))
                self.position = Position(entry.cursor)
        return messages


def _journalctl(*options: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([*_JOURNALCTL, *options], stdin=subprocess.DEVNULL, capture_output=True)


def _latest_cursor() -> str:
    answer = _journalctl("--lines=1")
    try:
        return _decode(answer.stdout).cursor
    except msgspec.DecodeError:
        said = answer.stderr.decode(errors="replace").strip().splitlines()
        raise OSError(said[-1] if said else "it is empty") from None

"""A program in a process group of its own, which never outlives the process that started it.

Every process of a child inherits its log as stderr, and with it a lock on that file. The lock
therefore tells whether any of them still lives, which a process id alone cannot: ids are reused,
and workers outlive a killed master.
"""

import fcntl
import os
import pwd
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from vedette_local.errors import LocalError
from vedette_local.polling import poll

START_SECONDS = 300
STOP_SECONDS = 20
KILL_SECONDS = 5
LOG_BYTES = 20 * 1024 * 1024
TAIL_LINES = 15

# A shell that stops the child's group if we die, even by SIGKILL: our death closes its input.
TETHER = 'read _; kill -s "$1" -- "-$2"; kill -s CONT -- "-$2"'


@dataclass
class Child:
    name: str
    command: Sequence[str | Path]
    logs: Path
    environment: Mapping[str, str] | None = None
    stop_signal: signal.Signals = signal.SIGTERM
    user: pwd.struct_passwd | None = None
    lend: Path | None = None
    """A folder to keep open in the child. `{lent}` in the command becomes a path to it."""

    _process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _tether: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _log_start: int = field(default=0, init=False)

    @property
    def log(self) -> Path:
        return self.logs / f"{self.name}.log"

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None) -> None:
        self.stop()
        if self.log.exists() and self.log.stat().st_size > LOG_BYTES:
            self.log.replace(self.log.with_suffix(".log.1"))
        with self.log.open("ab") as log:
            fcntl.flock(log, fcntl.LOCK_SH)
            self._log_start = log.tell()
            self._process = self._spawn(stdin, stdout or log, log)
        group = str(self._process.pid)
        self._tether = subprocess.Popen(
            ["/bin/sh", "-c", TETHER, "tether", self.stop_signal.name.removeprefix("SIG"), group],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.log.with_suffix(".pid").write_text(f"{group}\n{self.stop_signal.name}\n")

    def run(self, text: str = "") -> str:
        """Run to the end with `text` as the input, and return the output."""
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout:
            stdin.write(text.encode())
            stdin.seek(0)
            try:
                self.start(stdin, stdout)
                self.finish()
            finally:
                self.stop()
            stdout.seek(0)
            return stdout.read().decode()

    def finish(self) -> None:
        if self._process and self._process.wait() != 0:
            raise LocalError(self.describe_exit())

    def wait_until(self, ready: Callable[[], bool]) -> None:
        if not poll(lambda: not self.running or ready(), timeout=START_SECONDS):
            raise LocalError(f"{self.name} was not ready after {START_SECONDS} s. {self._tail()}")
        if not self.running:
            raise LocalError(self.describe_exit())

    def stop(self) -> None:
        stop_together([self])

    def describe_exit(self) -> str:
        status = self._process.returncode if self._process else 0
        cause = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"{self.name} {cause}. {self._tail()}"

    def output(self) -> str:
        """What it has logged since its latest start."""
        with suppress(FileNotFoundError), self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")
        return ""

    def _tail(self) -> str:
        lines = self.output().splitlines()[-TAIL_LINES:]
        return "\n  ".join([f"Its log is {self.log}", *lines])

    def _spawn(
        self, stdin: IO[bytes] | None, stdout: IO[bytes], stderr: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        lent = [os.open(self.lend, os.O_RDONLY | os.O_DIRECTORY)] if self.lend else []
        command = [str(word) for word in self.command]
        if lent:
            command = [word.replace("{lent}", f"/proc/self/fd/{lent[0]}") for word in command]
        try:
            return subprocess.Popen(
                command,
                stdin=stdin or subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=self.environment,
                start_new_session=True,
                pass_fds=lent,
                cwd="/" if self.user else None,
                user=self.user.pw_uid if self.user else None,
                group=self.user.pw_gid if self.user else None,
                extra_groups=[] if self.user else None,
            )
        except OSError as error:
            who = f" as {self.user.pw_name}" if self.user else ""
            raise LocalError(f"Cannot run {command[0]}{who}: {error.strerror}.") from error
        finally:
            for descriptor in lent:
                os.close(descriptor)

    def _ask_to_stop(self) -> None:
        if self._process and not self._gone():
            _signal_group(self._process.pid, self.stop_signal)

    def _collect(self) -> None:
        if self._process:
            _wait_or_kill(self._process.pid, self._gone)
            self.log.with_suffix(".pid").unlink(missing_ok=True)
        if self._tether:
            self._tether.kill()
            self._tether.communicate()
        self._process = self._tether = None

    def _gone(self) -> bool:
        return not self.running and not _in_use(self.log)


def stop_together(children: Sequence[Child]) -> None:
    for child in children:
        child._ask_to_stop()
    for child in children:
        child._collect()


def stop_leftovers(logs: Path) -> None:
    """End whatever an earlier run that logged here has left behind."""
    for record in logs.glob("*.pid"):
        _stop_leftover(record)


def _stop_leftover(record: Path) -> None:
    log = record.with_suffix(".log")
    match record.read_text().split():
        case [group, stop_signal] if _in_use(log):
            _signal_group(int(group), signal.Signals[stop_signal])
            _wait_or_kill(int(group), lambda: not _in_use(log))
    record.unlink()


def _wait_or_kill(group: int, gone: Callable[[], bool]) -> None:
    if not poll(gone, timeout=STOP_SECONDS):
        _signal_group(group, signal.SIGKILL)
        poll(gone, timeout=KILL_SECONDS)


def _signal_group(group: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, number)
        os.killpg(group, signal.SIGCONT)  # A suspended process would never act on it.


def _in_use(log: Path) -> bool:
    try:
        with suppress(FileNotFoundError), log.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False

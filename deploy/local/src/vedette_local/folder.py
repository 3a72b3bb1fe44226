"""The folder in which `vedette up` keeps its state."""

import fcntl
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from vedette_local.errors import InUse
from vedette_local.files import write_private


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.env = self.path / "env"
        self.logs = self.path / "logs"
        self.mail = self.path / "mail"
        self.nats = self.path / "nats"
        self.postgres = self.path / "postgres"
        self.secrets = self.path / "secrets.json"
        self.tls = self.path / "tls"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out. The kernel drops the lock however this process ends."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        record = self.path / "up.pid"
        with record.open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InUse(
                    f"{self.path} is in use by another vedette up (process "
                    f"{record.read_text().strip()}). Stop it, or choose another folder with --dir."
                ) from None
            record.write_text(f"{os.getpid()}\n")
            self.remove_env()
            for folder in (self.logs, self.mail):
                folder.mkdir(mode=0o700, exist_ok=True)
            try:
                yield
            finally:
                lock.truncate(0)

    def write_env(self, values: Mapping[str, str]) -> None:
        lines = (f"export {name}={shlex.quote(value)}\n" for name, value in values.items())
        write_private(self.env, "".join(lines))

    def remove_env(self) -> None:
        self.env.unlink(missing_ok=True)

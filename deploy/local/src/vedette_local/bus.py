"""A NATS server with its storage in a folder, run as a child process."""

import signal
import socket
from collections.abc import Mapping
from pathlib import Path

from vedette_local.child import Child
from vedette_local.files import write_private
from vedette_local.nats_config import nats_config, nats_urls
from vedette_local.topology import LOOPBACK


def greets(host: str, port: int) -> bool:
    try:
        with socket.create_connection((host, port), timeout=2) as connection:
            return connection.recv(4096).startswith(b"INFO")
    except OSError:
        return False


class Bus:
    def __init__(
        self, nats_server: Path, folder: Path, logs: Path, port: int, passwords: Mapping[str, str]
    ) -> None:
        self._folder = folder
        self._port = port
        self._file = folder.with_suffix(".conf")  # Outside, so the storage can be wiped.
        self._config = nats_config(passwords, host=LOOPBACK, port=port, store=str(folder))
        self.urls = nats_urls(passwords, host=LOOPBACK, port=port)
        self.child = Child("nats", [nats_server, "-c", self._file], logs, stop_signal=signal.SIGINT)

    def start(self) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_private(self._file, self._config)
        self.child.start()
        self.child.wait_until(lambda: greets(LOOPBACK, self._port))

    def symptom(self) -> str | None:
        try:
            with socket.create_connection((LOOPBACK, self._port), timeout=3) as connection:
                connection.recv(4096)
        except OSError as error:
            return "it does not answer" if isinstance(error, TimeoutError) else None
        return None

"""A PostgreSQL cluster in a folder, run as a child process.

PostgreSQL refuses to run as root, and the user that it runs as instead often cannot walk to the
folder: root's home is mode 700, and so is ours. Root therefore opens the folder and lends the
descriptor, and PostgreSQL reaches it as /proc/self/fd/N. No folder above is opened up.
"""

import os
import pwd
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vedette_local.child import Child
from vedette_local.database import SUPERUSER, Server
from vedette_local.errors import LocalError
from vedette_local.files import write_private


def major_version(folder: Path) -> int | None:
    """The version that made the cluster in `folder`, if there is one."""
    record = folder / "data" / "PG_VERSION"
    return int(record.read_text()) if record.exists() else None


def running_port(folder: Path) -> int:
    try:
        return int((folder / "data/postmaster.pid").read_text().splitlines()[3])
    except (FileNotFoundError, IndexError):
        raise LocalError("PostgreSQL is starting or stopping. Try again shortly.") from None


class Cluster:
    def __init__(
        self, postgres: Path, folder: Path, logs: Path, server: Server, *, durable: bool = True
    ) -> None:
        self._postgres = postgres
        self._folder = folder
        self._logs = logs
        self._server = server
        self._durable = durable
        self._user = _unprivileged_user(folder) if os.geteuid() == 0 else None
        self._folder_for_child = "{lent}" if self._user else str(folder)
        settings = {
            "cluster_name": "vedette",
            "listen_addresses": server.host,
            "port": server.port,
            "unix_socket_directories": "",
            "max_connections": 300,
            "shared_buffers": "512MB",
            # After each checkpoint every index page is logged whole again, which slows an import.
            "max_wal_size": "2GB",
            "fsync": "on" if durable else "off",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        self.child = self._child("postgres", ["-D", f"{self._folder_for_child}/data", *options])

    def start(self) -> None:
        if major_version(self._folder) is None:
            self._create()
        self.child.start()
        self.child.wait_until(self._server.answers)

    def _create(self) -> None:
        """Run initdb in another folder and rename it, so a half-made cluster is never used."""
        draft, password = self._folder / "draft", self._folder / "password"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        shutil.rmtree(draft, ignore_errors=True)
        write_private(password, self._server.passwords[SUPERUSER])
        if self._user:
            for path in (password, self._folder):
                os.chown(path, self._user.pw_uid, self._user.pw_gid, follow_symlinks=False)
        options = [
            f"--pgdata={self._folder_for_child}/{draft.name}",
            f"--pwfile={self._folder_for_child}/{password.name}",
            f"--username={SUPERUSER}",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            *([] if self._durable else ["--no-sync"]),
        ]
        try:
            self._child("initdb", options).run()
        finally:
            password.unlink()
        draft.rename(self._folder / "data")

    def _child(self, program: str, arguments: Sequence[str]) -> Child:
        inherited = {name: os.environ.get(name, "") for name in ("PATH", "LD_LIBRARY_PATH")}
        return Child(
            program,
            [self._postgres.with_name(program), *arguments],
            self._logs,
            environment={**inherited, "LC_ALL": "C", "TZ": "UTC"},
            stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave.
            user=self._user,
            lend=self._folder if self._user else None,
        )


def _unprivileged_user(folder: Path) -> pwd.struct_passwd:
    if not Path("/proc/self/fd").is_dir():
        raise LocalError("Only on Linux can root run this. Run it as an ordinary user.")
    with suppress(FileNotFoundError, KeyError):
        if owner := (folder / "data").stat().st_uid:
            return pwd.getpwuid(owner)
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise LocalError("PostgreSQL cannot run as root, and there is no user postgres or nobody.")

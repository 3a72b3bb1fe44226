"""A small disk in memory, in a mount namespace, so that no test fills this machine's own."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path


class Disk:
    def __init__(self, path):
        self.path = path
        self._ballast = path / "ballast"

    def fill(self):
        with self._ballast.open("ab", buffering=0) as ballast:
            for size in (2**20, 2**12):
                with suppress(OSError):
                    while True:
                        ballast.write(bytes(size))

    def free(self):
        self._ballast.unlink()


@contextmanager
def small_disk(mount_point, megabytes):
    """Other processes reach it through the root of the one that holds the namespace."""
    mount_point.mkdir()
    user = ["--map-root-user"] if os.geteuid() else []
    script = f'mount -t tmpfs -o size={megabytes}m,mode=755 disk "$0" && echo ready && exec cat'
    command = ["unshare", *user, "--mount", "sh", "-c", script, mount_point]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n", "cannot mount a tmpfs in a namespace"
        yield Disk(Path(f"/proc/{holder.pid}/root{mount_point}"))

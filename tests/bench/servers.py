"""Servers other than Vedette, as child processes on loopback."""

import socket
import subprocess
from contextlib import contextmanager

from tests.bench.report import CannotRun
from tests.support.api import soon


@contextmanager
def serving(command, port, **options):
    """The process, once it listens on `port`. `options` go to Popen."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            soon(lambda: process.poll() is not None or _listens(port))
            if process.poll() is not None:
                raise CannotRun(f"{command[0]} ended with status {process.returncode}.")
            yield process
        finally:
            process.terminate()
            try:
                process.wait(timeout=15)
            except subprocess.TimeoutExpired:
                process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

"""A service's `serve` command, as real processes on a world's database and bus."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx

from tests.support.api import Api, soon
from tests.support.backends import reserved_ports


def command(name):
    return [Path(sys.executable).with_name(f"vedette-{name}"), "serve"]


@contextmanager
def serving(world, name, folder, **settings):
    folder.mkdir(exist_ok=True)
    log = folder / "log"
    with (
        reserved_ports() as port,
        log.open("w") as output,
        subprocess.Popen(
            command(name),
            env=world.environment(name, port=port, TMPDIR=folder, **settings),
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as master,
        # A new connection each time, so that requests reach every worker.
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            trust_env=False,
            timeout=60,
            limits=httpx.Limits(max_keepalive_connections=0),
        ) as client,
    ):

        def answers():
            with suppress(httpx.TransportError):
                return client.get("/ready").is_success
            return False

        try:
            soon(answers, 90)
            yield SimpleNamespace(api=Api(client, world.token), master=master, port=port, log=log)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(master.pid, signal.SIGKILL)


def worker_of(response):
    return response.headers["x-request-id"].split("-")[0]


@contextmanager
def many_open_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

"""A real `vedette up`, in a folder and on ports of its own."""

import os
import shutil
import signal
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.api import soon
from tests.support.backends import descendants, live_processes, reserved_ports
from vedette_client.environment import read_env_file

VEDETTE = Path(sys.executable).with_name("vedette")
# These say where the programs are. Any other setting in the developer's shell stays out.
INHERITED = ("VEDETTE_POSTGRES", "VEDETTE_NATS_SERVER", "VEDETTE_CACHE_DIR", "VEDETTE_FETCH")


@contextmanager
def new_stack(folder, *options, environment=None):
    """A stack that is not started yet. Its state goes in `folder`/state."""
    with reserved_ports() as port:
        stack = Stack(folder, port, options, environment or {})
        try:
            yield stack
        finally:
            stack.stop()


@contextmanager
def running_stack(folder, *options, environment=None):
    with new_stack(folder, *options, environment=environment) as stack:
        stack.start()
        yield stack


class Stack:
    def __init__(self, folder, port, options, environment):
        self.dir = folder / "state"
        self.port = port
        self.options = list(options)
        self.environment = dict(environment)
        self.env = {}
        self.process = None
        self._output = folder / "up.out"

    @property
    def command(self):
        return [VEDETTE, "up", "--dir", self.dir, "--port", str(self.port), *self.options]

    @property
    def output(self):
        """What the latest run has printed."""
        return self._output.read_text()

    @property
    def token(self):
        return self.env["VEDETTE_TOKEN"]

    def url(self, service):
        return self.env[f"VEDETTE_{service.upper()}_URL"]

    def client(self, service, token=None):
        """An HTTP client with the operator's key, or with `token`; "" sends none."""
        token = self.token if token is None else token
        return httpx.Client(
            base_url=self.url(service),
            headers={"Authorization": f"Bearer {token}"} if token else {},
            verify=ssl.create_default_context(cafile=self.env.get("VEDETTE_CA_FILE")),
            trust_env=False,
            timeout=60,
        )

    def vedette(self, *arguments):
        """Run another `vedette` command against this stack."""
        return subprocess.run(
            [VEDETTE, *arguments], env=_inherited() | self.env, capture_output=True, text=True
        )

    def launch(self):
        """Start without waiting."""
        with self._output.open("wb") as output:
            self.process = subprocess.Popen(
                self.command,
                env=_inherited() | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    def start(self):
        self.launch()
        self.wait_for("Vedette is ready")
        self.env = read_env_file(self.dir / "env")

    def wait_for(self, text):
        soon(lambda: text in self.output or self.process.poll() is not None, seconds=600)
        assert text in self.output, self.output

    def wait(self):
        """The exit status, once it has ended."""
        return self.process.wait(timeout=120)

    def stop(self, how=signal.SIGTERM):
        if self.process is None:
            return None
        self.process.send_signal(how)
        self.process.send_signal(signal.SIGCONT)
        return self.wait()

    def restart(self):
        self.stop()
        self.start()

    def pid(self, child):
        """Of intel, fleet, account, postgres or nats. It is also that of its process group."""
        return int((self.dir / "logs" / f"{child}.pid").read_text().split()[0])

    def pids(self):
        """Of every process below `vedette up`."""
        return set(descendants(self.process.pid))

    def log(self, child):
        return (self.dir / "logs" / f"{child}.log").read_text()

    @contextmanager
    def without(self, child):
        """Kill a child, and suspend `vedette up` so that it is restarted only after the block."""
        pid = self.pid(child)
        family = {pid, *descendants(pid)}
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.killpg(pid, signal.SIGKILL)
            soon(lambda: not family & live_processes().keys())
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def wipe_nats(self):
        """For use within `without("nats")`."""
        shutil.rmtree(self.dir / "nats")


def _inherited():
    return {
        name: value
        for name, value in os.environ.items()
        if name in INHERITED or not name.startswith("VEDETTE_")
    }

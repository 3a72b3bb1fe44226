import json
import os
import subprocess
import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import pytest

from tests.agent.responding import Guard
from tests.support.api import soon
from vedette_agent.health import Health
from vedette_agent.state import State

COMMAND = Path(sys.executable).with_name("vedette-agent")


class Host:
    """A real agent process, with a folder and an sshd log of its own."""

    def __init__(self, fleet, folder, options, environment, program):
        self.fleet = fleet
        self.state = folder / "state"
        self.log = folder / "auth.log"
        folder.mkdir(exist_ok=True)
        self.log.touch()
        self.program = program
        self.options = [
            "--state",
            self.state,
            "--hostname",
            folder.name,
            "--log",
            self.log,
            *options,
        ]
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("VEDETTE_")}
        self.environment |= environment | {
            "VEDETTE_FLEET_URL": str(fleet.client.base_url),
            "VEDETTE_TOKEN": fleet.token,
        }
        self.start()

    def start(self):
        command = [*self.program, *self.options]
        self.process = subprocess.Popen(command, env=self.environment, stdin=subprocess.PIPE)

    def stop(self):
        self.process.terminate()
        return self.wait()

    def wait(self):
        self.process.stdin.close()
        return self.process.wait(30)

    @property
    def id(self):
        soon((self.state / "identity.json").exists)
        return json.loads((self.state / "identity.json").read_text())["id"]

    def detail(self):
        return self.fleet.get(f"/api/agents/{self.id}")

    def ready(self):
        soon(lambda: self.detail()["bundleVersion"] is not None)
        return self

    def command(self, *words):
        command = [*self.program, *words, "--state", self.state]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    def blocked(self):
        file = self.state / "blocked.txt"
        return set(file.read_text().split()) if file.exists() else None

    def write(self, message, times=1, at=None, log=None):
        stamp = (at or datetime.now().astimezone()).strftime("%b %e %H:%M:%S")
        with (log or self.log).open("a") as file:
            file.write(f"{stamp} web sshd[7]: {message}\n" * times)

    def attack(self, address, times, user="root", **where):
        self.write(f"Failed password for {user} from {address} port 4022 ssh2", times, **where)

    def sign_in(self, address, user):
        self.write(f"Accepted password for {user} from {address} port 4022 ssh2")


@pytest.fixture
def start_host(make_world, tmp_path):
    """Asks for `make_world` so that the agents stop before their fleet does."""
    hosts = []

    def start(fleet, name, *options, program=(COMMAND,), **environment):
        hosts.append(Host(fleet, tmp_path / name, options, environment, program))
        return hosts[-1]

    yield start
    for host in hosts:
        host.stop()


@pytest.fixture
def health():
    return Health()


@pytest.fixture
def state(tmp_path, health):
    return State(tmp_path, health)


@pytest.fixture
def guard(world, tmp_path):
    with ExitStack() as stack:
        yield Guard(world.fleet, tmp_path / "state", stack)

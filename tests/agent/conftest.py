import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import soon

COMMAND = Path(sys.executable).with_name("vedette-agent")


class Host:
    """A real agent process, with a folder and an sshd log of its own."""

    def __init__(self, fleet, folder, options, environment):
        self.fleet = fleet
        self.state = folder / "state"
        self.log = folder / "auth.log"
        folder.mkdir()
        self.log.touch()
        self.command = [COMMAND, "--state", self.state, "--hostname", folder.name]
        self.command += ["--log", self.log, *options]
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("VEDETTE_")}
        self.environment |= environment | {
            "VEDETTE_FLEET_URL": str(fleet.client.base_url),
            "VEDETTE_TOKEN": fleet.token,
        }
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, env=self.environment, stdin=subprocess.PIPE)

    def stop(self):
        self.process.terminate()
        self.process.stdin.close()
        return self.process.wait(30)

    def detail(self):
        soon((self.state / "identity.json").exists)
        agent_id = json.loads((self.state / "identity.json").read_text())["id"]
        return self.fleet.get(f"/api/agents/{agent_id}")

    def ready(self):
        soon(lambda: self.detail()["bundleVersion"] is not None)
        return self

    def blocked(self):
        return set((self.state / "blocked.txt").read_text().split())

    def attack(self, address, times):
        line = f"Failed password for root from {address} port 4022 ssh2"
        with self.log.open("a") as log:
            log.write(f"Mar 27 13:06:56 web sshd[7]: {line}\n" * times)


@pytest.fixture
def start_host(make_world, tmp_path):
    """Asks for `make_world` so that the agents stop before their fleet does."""
    hosts = []

    def start(fleet, name, *options, **environment):
        hosts.append(Host(fleet, tmp_path / name, options, environment))
        return hosts[-1]

    yield start
    for host in hosts:
        host.stop()

"""The real agent, as a process."""

import json
import os
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.stack import VEDETTE


@contextmanager
def running_agent(state: Path, *options, prefix=(), **popen):
    command = [*prefix, VEDETTE.with_name("vedette-agent"), "--state", state, *options]
    with psutil.Popen([*map(str, command)], **popen) as agent:
        try:
            yield agent
        finally:
            agent.terminate()


def enforcing_agent(stack, firewall, state: Path, *options):
    """With nftables, on a host of its own."""
    settings = {"VEDETTE_FLEET_URL": firewall.server_url, "VEDETTE_TOKEN": stack.token}
    settings["PATH"] = os.environ["PATH"]
    return running_agent(state, "--nftables", *options, prefix=firewall.prefix, env=settings)


def status(state: Path) -> dict | None:
    with suppress(FileNotFoundError):
        return json.loads((state / "status.json").read_text())
    return None


def enforces(state: Path, count: int) -> bool:
    seen = status(state)
    return bool(seen) and seen["listed"] == count and seen["enforcing"]


def family(agent: psutil.Process) -> list[int]:
    return [each.pid for each in (agent, *agent.children(recursive=True))]

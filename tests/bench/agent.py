"""The real agent, as a process."""

import json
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


def status(state: Path) -> dict | None:
    with suppress(FileNotFoundError):
        return json.loads((state / "status.json").read_text())
    return None


def enforces(state: Path, count: int) -> bool:
    seen = status(state)
    return bool(seen) and seen["listed"] == count and seen["enforcing"]


def family(agent: psutil.Process) -> list[int]:
    return [each.pid for each in (agent, *agent.children(recursive=True))]

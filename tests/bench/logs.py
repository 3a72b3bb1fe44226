"""Lines a second of the same sshd and nginx logs, by the agent, fail2ban and CrowdSec's engine.

Each runs as a service, and has found attackers before it is timed. It is suspended while its logs
grow, so that it never waits for its next look at them. The time is from waking it until its own
log names the attackers with whose lines the logs end.
"""

import os
import re
import signal
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from tests.bench.agent import running_agent, status
from tests.bench.crowdsec_engine import running_engine
from tests.bench.fail2ban import running_fail2ban
from tests.bench.made_logs import made_logs
from tests.bench.quiet import wait_until_quiet
from tests.bench.report import at_least, check, rate
from tests.bench.runs import alternate
from tests.bench.stacks import empty_stack
from tests.support.api import soon
from vedette_schema import starter_rules

_LONGEST_POLL_SECONDS = 1  # fail2ban's
_PATIENCE_SECONDS = 240


@dataclass(frozen=True)
class Product:
    """`noticed` finds, in its own `log`, those whom it has caught."""

    name: str
    folder: Path
    pid: int
    log: Path
    noticed: str
    blocked: Callable[[], set[str]]


def run(folder, quick):
    count, rounds = (3000, 1) if quick else (30_000, 3)
    with _crowdsec(folder / "crowdsec") as crowdsec:
        # It is so much slower that whole logs would take it a minute.
        by_crowdsec = _measure(crowdsec, count // 6)()
    with (
        empty_stack(folder) as stack,
        _agent(stack, folder / "agent") as agent,
        _fail2ban(folder / "fail2ban") as fail2ban,
    ):
        settle = partial(wait_until_quiet, stack)
        ours, by_fail2ban = alternate(
            _measure(agent, count, settle), _measure(fail2ban, count, settle), rounds=rounds
        )
    peers = [
        (by_fail2ban, "fail2ban"),
        (by_crowdsec, f"CrowdSec, on {count // 6:,} such lines"),
    ]
    (slow, slower), (fast, faster) = sorted(peers)
    work = f"Reading {count:,} lines of sshd's and nginx's logs"
    yield at_least(work, ours, fast, 3, unit="/s", against=faster)
    yield rate(f"The same by {slower}", slow)


def _measure(product: Product, count: int, settle=lambda: None):
    parts, attackers = iter(range(100)), set()

    def lines_a_second(count=count) -> float:
        settle()
        logs = made_logs(count, next(parts))
        os.kill(product.pid, signal.SIGSTOP)
        try:
            for path, lines in zip(_logs(product.folder), (logs.sshd, logs.nginx), strict=True):
                with path.open("a") as file:
                    file.writelines(lines)
            time.sleep(_LONGEST_POLL_SECONDS)
        finally:
            started = time.perf_counter()
            os.kill(product.pid, signal.SIGCONT)
        _wait_for(product, logs.last)
        seconds = time.perf_counter() - started
        attackers.update(logs.attackers)
        with suppress(AssertionError):
            soon(lambda: attackers <= product.blocked())
        wrong = attackers ^ product.blocked()
        check(not wrong, f"{product.name} missed these attackers or blocked these others: {wrong}")
        return (len(logs.sshd) + len(logs.nginx)) / seconds

    lines_a_second(500)
    return lines_a_second


def _wait_for(product: Product, wanted: set[str]) -> None:
    """It reads the log only when that has grown, to leave the cores to the product."""
    size, deadline = -1, time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        before, size = size, product.log.stat().st_size
        if size != before and wanted <= _named(product.log, product.noticed):
            return
        time.sleep(0.005)
    check(False, f"{product.name} missed the attackers {wanted}")


def _named(log: Path, pattern: str) -> set[str]:
    return set(re.findall(pattern, log.read_text()))


def _logs(folder: Path) -> tuple[Path, Path]:
    folder.mkdir(exist_ok=True)
    paths = folder / "auth.log", folder / "access.log"
    for path in filter(lambda each: not each.exists(), paths):
        path.touch()
    return paths


@contextmanager
def _agent(stack, folder):
    policy = {"name": "Starter", "org_id": "default", "rules": starter_rules.RULES}
    with stack.client("fleet") as fleet:
        fleet.post("/api/policy", json=msgspec.to_builtins(policy)).raise_for_status()
    (sshd, nginx), log, state = _logs(folder), folder / "output.log", folder / "state"
    options, environment = ("--log", sshd, "--log", nginx), os.environ | stack.env
    with log.open("w") as said, running_agent(state, *options, env=environment, stderr=said) as own:
        soon(lambda: (seen := status(state)) and seen["hostRules"])
        blocking = r"Blocking (\S+) on this host"
        yield Product("Vedette", folder, own.pid, log, blocking, lambda: _named(log, blocking))


@contextmanager
def _fail2ban(folder):
    sshd, nginx = _logs(folder)
    with running_fail2ban(folder, sshd=sshd, nginx=nginx) as (pid, log):
        banned = partial(_named, log, r"\] Ban (\S+)")
        yield Product("fail2ban", folder, pid, log, r"\] Found (\S+)", banned)


@contextmanager
def _crowdsec(folder):
    sshd, nginx = _logs(folder)
    with running_engine(folder, sshd=[sshd], nginx=[nginx]) as engine:
        yield Product(
            "CrowdSec", folder, engine.pid, engine.log, r"Ip (\S+) performed", engine.banned
        )

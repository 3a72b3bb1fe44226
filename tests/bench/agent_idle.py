"""What an agent costs its host while nothing happens, with a long list and many rules."""

import os
import shutil
import subprocess
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.addresses import addresses
from tests.bench.agent import enforces, enforcing_agent, family, status
from tests.bench.hosts import host
from tests.bench.intel import running_intel
from tests.bench.quiet import cpu_seconds
from tests.bench.report import CannotRun, check, under
from tests.bench.runs import total_rss
from tests.support.api import soon
from tests.support.stack import VEDETTE

RESPONSE = {"condition": "event.severity == 'critical'", "action": "block_ip"}
POLICY = {"name": "Idle", "org_id": "default", "rules": [{"type": "custom", "config": RESPONSE}]}


def run(folder, quick):
    count, seconds = (2000, 5) if quick else (120_000, 20)
    with running_intel(folder) as intel, host(intel.stack.url("fleet")) as firewall:
        stack = intel.stack
        with ThreadPoolExecutor() as pool:
            uploading = pool.submit(_upload_rules, stack, folder / "rules")
            intel.load(addresses(0, count))
            uploading.result()
        with stack.client("fleet") as fleet:
            fleet.post("/api/policy", json=POLICY).raise_for_status()
        with _agent(stack, firewall, folder) as agent:
            soon(lambda: _has_everything(folder / "state", count), 300)
            time.sleep(seconds / 2)  # for the first search of the folder
            before = cpu_seconds(family(agent))
            time.sleep(seconds)
            share = 100 * (cpu_seconds(family(agent)) - before) / seconds
            held = total_rss(family(agent))
            check(_has_everything(folder / "state", count), "the agent has lost its rules")
    work = f"An idle agent with {count:,} addresses, and Sigma, YARA and CEL rules"
    yield under(f"{work}: memory", held, 150, unit="MB")
    yield under("The same: share of a core", share, 1, unit="%")


def _upload_rules(stack, folder):
    if not (data := os.environ.get("VEDETTE_TEST_DATA")):
        raise CannotRun("VEDETTE_TEST_DATA must name the folder with SigmaHQ's and YARA rules")
    shutil.copytree(Path(data) / "rules/yara", folder)
    with tarfile.open(Path(data) / "sigmahq-linux-web.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    environment = os.environ | stack.env
    subprocess.run([VEDETTE, "rules", "sync", folder], env=environment, capture_output=True)


def _agent(stack, firewall, folder):
    for number in range(8):
        (folder / f"{number}.log").touch()
    options = "--watch", folder / "rules", "--log", folder / "*.log"
    return enforcing_agent(stack, firewall, folder / "state", *options)


def _has_everything(state, count):
    if not enforces(state, count):
        return False
    seen = status(state)
    rules = seen["capabilities"]["rules"]
    return rules["sigma"]["loaded"] > 100 and rules["yara"]["loaded"] and seen["responses"]

"""What an agent costs its host while nothing happens, with a long list and many rules."""

import json
import os
import shutil
import subprocess
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.bench.addresses import addresses
from tests.bench.intel import running_intel
from tests.bench.report import CannotRun, check, under
from tests.support.api import soon
from tests.support.namespaces import namespace
from tests.support.stack import VEDETTE

AGENT = VEDETTE.with_name("vedette-agent")
RESPONSE = {"condition": "event.severity == 'critical'", "action": "block_ip"}
POLICY = {"name": "Idle", "org_id": "default", "rules": [{"type": "custom", "config": RESPONSE}]}


def run(folder, quick):
    count, seconds = (2000, 5) if quick else (120_000, 30)
    with running_intel(folder) as intel, namespace() as firewall:
        stack = intel.stack
        with ThreadPoolExecutor() as pool:
            uploading = pool.submit(_upload_rules, stack, folder / "rules")
            intel.load(addresses(0, count))
            uploading.result()
        with stack.client("fleet") as fleet:
            fleet.post("/api/policy", json=POLICY).raise_for_status()
        firewall.gated_nft(folder / "bin")
        with _agent(stack, folder) as agent:
            soon(lambda: _has_everything(folder / "state", count), 300)
            time.sleep(seconds / 3)  # for the first search of the folder
            before = cpu_seconds(agent)
            time.sleep(seconds)
            share = 100 * (cpu_seconds(agent) - before) / seconds
            memory = sum(each.memory_info().rss for each in _family(agent)) / 1e6
            check(_has_everything(folder / "state", count), "the agent has lost its rules")
    work = f"An idle agent with {count:,} addresses, and Sigma, YARA and CEL rules"
    yield under(f"{work}: memory", memory, 150, unit="MB")
    yield under("The same: share of a core", share, 1, unit="%")


def _upload_rules(stack, folder):
    if not (data := os.environ.get("VEDETTE_TEST_DATA")):
        raise CannotRun("VEDETTE_TEST_DATA must name the folder with SigmaHQ's and YARA rules")
    shutil.copytree(Path(data) / "rules/yara", folder)
    with tarfile.open(Path(data) / "sigmahq-linux-web.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    environment = os.environ | stack.env
    subprocess.run([VEDETTE, "rules", "sync", folder], env=environment, capture_output=True)


@contextmanager
def _agent(stack, folder):
    logs = [folder / f"{number}.log" for number in range(8)]
    for log in logs:
        log.touch()
    command = [AGENT, "--state", folder / "state", "--nftables", "--watch", folder / "rules"]
    path = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
    with psutil.Popen(
        [*command, "--log", folder / "*.log"], env=os.environ | stack.env | path
    ) as agent:
        try:
            yield agent
        finally:
            agent.terminate()


def _has_everything(state, count):
    with suppress(FileNotFoundError):
        seen = json.loads((state / "status.json").read_text())
        rules = seen["capabilities"]["rules"]
        loaded = rules["sigma"]["loaded"] > 100 and rules["yara"]["loaded"]
        return seen["listed"] == count and seen["enforcing"] and seen["responses"] and loaded
    return False


def _family(agent):
    return [agent, *(each for each in agent.children(recursive=True) if each.is_running())]


def cpu_seconds(agent):
    """With its children's, living or ended."""
    return sum(sum(each.cpu_times()[:4]) for each in _family(agent))

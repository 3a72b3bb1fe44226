"""What one more block costs an agent that already drops a long list."""

import json
import os
import subprocess
import time
from contextlib import suppress

import psutil

from tests.bench.addresses import addresses, unknown
from tests.bench.agent_idle import AGENT, cpu_seconds
from tests.bench.intel import running_intel
from tests.bench.report import check, under
from tests.support.api import soon
from tests.support.namespaces import namespace

# Long enough for the agent to finish with one block, and its receipt, before the next.
GAP_SECONDS = 1


def run(folder, quick):
    count, blocks = (2000, 5) if quick else (120_000, 20)
    with running_intel(folder) as intel, namespace() as firewall:
        intel.load(addresses(0, count))
        firewall.gated_nft(folder / "bin")
        (log := folder / "auth.log").touch()
        command = [AGENT, "--state", folder / "state", "--nftables", "--log", log]
        path = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
        environment = os.environ | intel.stack.env | path
        with psutil.Popen(command, env=environment) as agent, intel.stack.client("fleet") as fleet:
            try:
                soon(lambda: _enforces(folder / "state", count), 300)
                _block(fleet, unknown(blocks + 1)[0])  # its receipt shows that the list is loaded
                start, began = _costs(agent), time.monotonic()
                for value in unknown(blocks):
                    _block(fleet, value)
                busy = _costs(agent)
                time.sleep(time.monotonic() - began)
                idle = _costs(agent)
            finally:
                agent.terminate()
        _check_blocked(folder, {*addresses(0, count), *unknown(blocks + 1)})
    seconds, written = (
        ((b - a) - (c - b)) / blocks for a, b, c in zip(start, busy, idle, strict=True)
    )
    block_file = (folder / "state/blocked.txt").stat().st_size
    work = f"One block, to an agent with {count:,} addresses"
    yield under(f"{work}: processor time, with nft's", 1000 * seconds, 10, unit="ms")
    yield under("The same: written", written / 1000, 4, unit="KB")
    yield under("The same, without the block file", (written - block_file) / 1000, 4, unit="KB")


def _enforces(state, count):
    with suppress(FileNotFoundError):
        seen = json.loads((state / "status.json").read_text())
        return seen["listed"] == count and seen["enforcing"]
    return False


def _block(fleet, value):
    made = fleet.post("/api/blocks", json={"value": value, "reason": "Benchmark"})
    path = f"/api/blocks/{made.raise_for_status().json()['data']['id']}"
    soon(lambda: fleet.get(path).json()["data"]["receipt"]["confirmed"] == 1, 300)
    time.sleep(GAP_SECONDS)


def _costs(agent):
    """Seconds of processor time, and bytes passed to `write`."""
    return cpu_seconds(agent), agent.io_counters().write_chars


def _check_blocked(folder, expected):
    listing = [folder / "bin/nft", "--json", "list set inet vedette_agent blocked4"]
    table = json.loads(subprocess.check_output(listing))["nftables"][-1]["set"]["elem"]
    check(set(table) == expected, "the table is not the list")
    lines = (folder / "state/blocked.txt").read_text().split()
    check(lines == sorted(expected), "the block file is not the list")

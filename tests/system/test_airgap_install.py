"""The isolated side for real: a network namespace with only loopback, and only the wheels."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.api import soon
from vedette_client.environment import read_env_file
from vedette_schema import signing

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
KEY = bytes(range(32))
STAYS, LEAVES = "203.0.113.1", "203.0.113.2"


@pytest.fixture
def inside():
    """The words that run a command in the namespace."""
    for program in ("ip", "unshare", "nsenter"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    # Root needs the machine's users, to run PostgreSQL as another.
    is_root = os.geteuid() == 0
    own_user = [] if is_root else ["--map-current-user", "--keep-caps"]
    script = "ip link set lo up && echo ready && cat"
    command = ["unshare", *own_user, "--net", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("cannot make a network namespace")
        as_user = [] if is_root else ["--user", "--preserve-credentials"]
        yield ["nsenter", f"--target={holder.pid}", "--net", *as_user]


@contextmanager
def running(command, environment, log):
    with (
        log.open("wb") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def test_the_wheels_install_and_bundles_reach_an_agent(inside, make_world, tmp_path):
    kit, programs, state = tmp_path / "kit", tmp_path / "vedette" / "bin", tmp_path / "state"
    kept = ("PATH", "HOME", "VEDETTE_POSTGRES", "VEDETTE_NATS_SERVER", "VEDETTE_CACHE_DIR")
    environment = {name: os.environ[name] for name in kept if name in os.environ} | {
        "PYTHON": os.path.realpath(sys.executable),
        "VEDETTE_AIRGAP": "1",
        "VEDETTE_AIRGAP_TRUSTED_KEYS": signing.public_key(KEY),
        "VEDETTE_DIR": str(state),
    }

    def run(*command):
        done = subprocess.run([*inside, *command], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def carry(since):
        bundle = tmp_path / "bundle"
        bundle.write_bytes(outside.send("POST", "/api/airgap/export", {"since": since}).content)
        run(programs / "vedette", "airgap", "import", bundle)

    def blocked():
        file = tmp_path / "agent" / "blocked.txt"
        return set(file.read_text().split()) if file.exists() else None

    subprocess.run(["make", "airgap", f"OUT={kit}"], cwd=ROOT, check=True)
    assert [line.split()[0] for line in run("ip", "-brief", "link", "show", "up").splitlines()] == [
        "lo"
    ]
    run("sh", kit / "install.sh", programs.parent)
    outside = make_world("intel", airgap_signing_key=KEY.hex()).intel
    outside.post("/api/import", f"{STAYS}\n{LEAVES}\n")

    log = tmp_path / "up.out"
    with running([*inside, programs / "vedette", "up"], environment, log) as up:
        soon(lambda: "Vedette is ready" in log.read_text() or up.poll() is not None, seconds=300)
        assert up.poll() is None, log.read_text()
        carry(None)
        agent = [*inside, programs / "vedette-agent", "--state", tmp_path / "agent"]
        with running(agent, environment | read_env_file(state / "env"), tmp_path / "agent.out"):
            soon(lambda: blocked() == {STAYS, LEAVES}, seconds=60)
            outside.post("/api/retractions", {"value": LEAVES, "reason": "Wrong"})
            carry(1)
            soon(lambda: blocked() == {STAYS}, seconds=60)
        assert "Last imported: bundle 2" in run(programs / "vedette", "airgap", "status")

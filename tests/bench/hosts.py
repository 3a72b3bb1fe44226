"""A host with a firewall: a network namespace that reaches one server on loopback, and no more."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from tests.bench.report import CannotRun, check
from tests.support.links import Link
from tests.support.namespaces import listener, namespace
from vedette_local.topology import LOOPBACK

ATTACKERS = "198.51.100.0/24"
_PORTS = count(40_000)
# Prints when a datagram from the attacker is first dropped. One from loopback follows each, and
# always arrives, so the attacker's is not merely late.
_PROBE = """
import socket, sys, time
door, attacker, bystander = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(3))
door.bind(("127.0.0.1", 0))
attacker.bind((sys.argv[1], 0))
def arrives():
    for sender in (attacker, bystander):
        sender.sendto(b".", door.getsockname())
    return door.recvfrom(1)[1][0] == sys.argv[1] and door.recv(1)
print("open" if arrives() else "closed", flush=True)
while arrives():
    time.sleep(0.002)
print(time.monotonic())
"""


@contextmanager
def host(server_url):
    if os.geteuid():
        raise CannotRun("Firewalls of this size need root, for their network namespaces.")
    with namespace(as_root=True) as inside, listener(inside) as door:
        # A route and not addresses, since an agent never blocks its host's own.
        inside.sh(f"ip route add local {ATTACKERS} dev lo")
        command = [sys.executable, "-m", __name__, door.fileno(), urlsplit(server_url).port]
        with _running(command, pass_fds=[door.fileno()], cwd=Path(__file__).parents[2]):
            yield Host(inside, f"http://{LOOPBACK}:{door.getsockname()[1]}")


class Host:
    def __init__(self, inside, server_url):
        self.server_url = server_url
        self.prefix = inside.prefix  # of a command that runs there
        self._inside = inside

    def running(self, *command):
        return _running([*self.prefix, *command], env={"PATH": os.environ["PATH"]})

    def elements(self, nft_set) -> set[str]:
        """None yet, if the set is missing."""
        listing = self._inside.run("nft", "--json", f"list set {nft_set}")
        if listing.returncode:
            return set()
        found = json.loads(listing.stdout)["nftables"][-1]["set"].get("elem", [])
        return {each if isinstance(each, str) else each["elem"]["val"] for each in found}

    def add(self, nft_set, elements: list[str]) -> None:
        script = f"add element {nft_set} {{ {', '.join(elements)} }}\n"
        done = self._inside.run("nft", "-f", "-", input=script)
        check(not done.returncode, f"nft failed: {done.stderr[:200]}")

    async def seconds_to_drop(self, address, log: Path, threshold: int, pause: float) -> float:
        """From the failed sign-in that reaches the threshold, `pause` after the others."""
        command = [*self.prefix, sys.executable, "-IS", "-c", _PROBE, address]
        _fail(log, address, threshold - 1)
        await asyncio.sleep(pause)
        probe = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE)
        try:
            check(await probe.stdout.readline() == b"open\n", f"{address} was dropped too soon")
            decided_at = time.monotonic()
            _fail(log, address, 1)
            said, _ = await asyncio.wait_for(probe.communicate(), 60)
        except TimeoutError:
            said = b""
        finally:
            if probe.returncode is None:
                probe.kill()
                await probe.wait()
        check(said and float(said) > decided_at, f"the last attempt did not block {address}")
        return float(said) - decided_at


def _fail(log, address, times):
    stamp = time.strftime("%b %e %H:%M:%S")
    with log.open("a") as file:
        for _, port in zip(range(times), _PORTS, strict=False):
            attempt = f"Failed password for root from {address} port {port} ssh2"
            file.write(f"{stamp} web sshd[{port}]: {attempt}\n")


@contextmanager
def _running(command, **options):
    with psutil.Popen([*map(str, command)], stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


if __name__ == "__main__":
    # The link has its own process, so that it never waits for the benchmark's other work.
    with Link((LOOPBACK, int(sys.argv[2]))) as link:
        link.socket.close()
        link.socket = socket.socket(fileno=int(sys.argv[1]))
        link.serve_forever()

"""Times /health every few milliseconds. Its slowest answer bounds the event loop's longest stall.

It is a process of its own, so that it never waits for the benchmark's interpreter.
"""

import select
import subprocess
import sys
import time
from http.client import HTTPConnection
from itertools import cycle
from urllib.parse import urlsplit

from tests.bench.report import check

LIMIT_MS = 50
_LINKS = 16  # so many connections that some reach each worker


def longest_stall(url, work) -> float:
    """In milliseconds, while `work()` runs. It includes any wait for a free core."""
    command = [sys.executable, "-m", "tests.bench.probe", url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as probe:
        probe.stdout.readline()
        work()
        longest, _ = probe.communicate()
    check(probe.returncode == 0, "/health failed")
    return float(longest) * 1000


def _probe(url):
    connections = cycle([HTTPConnection(urlsplit(url).netloc, timeout=60) for _ in range(_LINKS)])

    def ask():
        connection, started = next(connections), time.perf_counter()
        connection.request("GET", "/health")
        response = connection.getresponse()
        response.read()
        check(response.status == 200, f"/health answered {response.status}")
        return time.perf_counter() - started

    longest = max(ask() for _ in range(_LINKS))
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], 0.002)[0]:
        longest = max(longest, ask())
    print(longest)


if __name__ == "__main__":
    _probe(sys.argv[1])

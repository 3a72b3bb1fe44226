"""`vedette scan` on a web server's log, against a million indicators."""

import os
import subprocess
import time

from tests.bench.addresses import unknown
from tests.bench.report import Result, at_least, check, figure
from tests.support.stack import VEDETTE

TARGET = 100_000
_REQUESTS_A_VISITOR = 5
_AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/120.0.0.0 Safari/537.36"


def measure(intel, folder, known, quick):
    """Values of the other kinds make up for the eighth that a neighbour may have allowlisted."""
    size, some = len(known), range(len(known) // 32 + 20)
    intel.settle()
    listed = intel.entries(intel.pull())
    known = [each for each in known if each in listed]
    values = [
        *(f"host{n}.bad{n % 997}.example" for n in some),
        *(f"http://site{n}.example/{n}.exe" for n in some),
        *(f"{n + 1:064x}" for n in some),
        *(f"2001:db8:{n >> 16:x}:{n & 65535:x}::/64" for n in some),
    ]
    log, first = folder / "access.log", folder / "first.log"
    visitors = unknown(size // _REQUESTS_A_VISITOR)
    with log.open("w") as file:
        for n in range(size):
            visitor = visitors[n // _REQUESTS_A_VISITOR] if (n + 1) % 100 else known[n // 100]
            file.write(_line(visitor, n))
    first.write_text(_line(known[0], 0))

    intel.load(values)
    intel.settle()
    fetching, scanning = _scan(intel, [first, log], 1 + size // 100)
    against = f"{len(listed) + len(values):,} indicators"
    work = f"`vedette scan`, lines of an access log against {against}, once it has the lists"
    yield at_least(work, size / scanning, TARGET, 1, unit="/s", against="target")
    taken = f"{figure(fetching)} s"
    yield Result("`vedette scan`, getting lists that intel must build", taken, "", taken, "", None)


def _line(address, n):
    at = f"07/Mar/2026:{n // 36000 % 24:02}:{n // 600 % 60:02}:{n // 10 % 60:02} +0000"
    page = f"/shop/item{n % 5000}.html?session={n:x}"
    return f'{address} - - [{at}] "GET {page} HTTP/1.1" 200 {n % 9973} "-" "{_AGENT}"\n'


def _scan(intel, logs, expected):
    """The seconds until the first file's only line is printed, and from then until the last."""
    command, started = [VEDETTE, "scan", *logs], time.perf_counter()
    with subprocess.Popen(command, env=os.environ | intel.stack.env, stdout=subprocess.PIPE) as run:
        printed_at = [time.perf_counter() for _ in run.stdout]
    check(len(printed_at) == expected, f"scan printed {len(printed_at)} of {expected} lines")
    return printed_at[0] - started, printed_at[-1] - printed_at[0]

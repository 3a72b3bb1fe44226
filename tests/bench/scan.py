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
            visitor = visitors[n // _REQUESTS_A_VISITOR] if n % 100 else known[n // 100]
            file.write(_line(visitor, n))
    first.write_text(_line(known[0], 0))

    intel.load(values)
    intel.settle()
    building, scanning = _scan(intel, [first, log], 1 + size // 100)
    starting, ending = _scan(intel, [first], 1)
    against = f"{len(listed) + len(values):,} indicators"
    work = f"`vedette scan`, lines of an access log against {against}, once it has the lists"
    yield at_least(
        work, size / max(scanning - ending, 0.001), TARGET, 1, unit="/s", against="target"
    )
    for case, seconds in (("intel builds them", building), ("just built", starting)):
        taken = f"{figure(seconds)} s"
        yield Result(f"`vedette scan`, getting the lists: {case}", taken, "", taken, "", None)


def _line(address, n):
    at = f"07/Mar/2026:{n // 36000 % 24:02}:{n // 600 % 60:02}:{n // 10 % 60:02} +0000"
    page = f"/shop/item{n % 5000}.html?session={n:x}"
    return f'{address} - - [{at}] "GET {page} HTTP/1.1" 200 {n % 9973} "-" "{_AGENT}"\n'


def _scan(intel, logs, expected):
    """The seconds until the first file's only line is printed, and the seconds after that."""
    command, started = [VEDETTE, "scan", *logs], time.perf_counter()
    with subprocess.Popen(command, env=os.environ | intel.stack.env, stdout=subprocess.PIPE) as run:
        first = run.stdout.readline()
        ready = time.perf_counter()
        printed = (first + run.stdout.read()).count(b"\n")
    check(printed == expected, f"scan printed {printed} of {expected} lines")
    return ready - started, time.perf_counter() - ready

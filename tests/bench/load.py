"""HTTP load from wrk, which leaves the processor to the servers."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.bench.report import CannotRun, check

COUNTING = Path(__file__).with_name("counting.lua")


@dataclass(frozen=True)
class Load:
    rate: float
    p99_ms: float
    max_ms: float
    requests: int


def require_wrk() -> None:
    if not shutil.which("wrk"):
        raise CannotRun("The benchmark needs wrk. On Debian or Ubuntu: sudo apt install wrk")


def wrk(url, *, connections, seconds, script=None, headers=None, arguments=(), status=200) -> Load:
    """Load `url` for whole seconds. Any other status, or a broken connection, is a wrong answer.

    `script` is Lua text, and its `init` receives `arguments`. With `status=None`, wrk only checks
    that statuses are below 400: it then need not copy each body, which matters for large ones.
    """
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as lua:
        lua.write(f"{script or ''}\nlocal expected = {status or 'nil'}\n{COUNTING.read_text()}")
        lua.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s"]
        command += [f"-H{name}: {value}" for name, value in (headers or {}).items()]
        command += ["-s", lua.name, url, "--", *map(str, arguments)]
        ran = subprocess.run(command, capture_output=True, text=True)
    check(ran.returncode == 0 and not ran.stderr, f"wrk failed on {url}: {ran.stderr}")
    seen = json.loads(ran.stdout.splitlines()[-1])
    check(not seen["wrong"], f"{url} answered {seen['wrong']}")
    check(not seen["refused"], f"{url} refused {seen['refused']} requests")
    check(not seen["broken"], f"{url} broke {seen['broken']} connections")
    check(seen["requests"], f"{url} did not answer within {seconds} s")
    rate = seen["requests"] / seen["microseconds"] * 1e6
    return Load(rate, seen["p99"] / 1000, seen["max"] / 1000, seen["requests"])

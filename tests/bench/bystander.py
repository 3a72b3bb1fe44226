"""An organisation at its ordinary work, in a process of its own so that its times are its own."""

import itertools
import json
import multiprocessing
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import quantiles

from tests.bench.client import Client, encode
from tests.bench.fleet_agents import HEARTBEAT, attacker, attempt
from tests.bench.intel_lookups import LOOKUP
from tests.bench.report import check

FULL_UPDATES = "full updates"
_UPDATE = "/api/feeds/agent-update"
_AGENTS = 40  # so that none reaches its limits


@contextmanager
def bystander(intel: Client, fleet: Client, known: list[str]):
    """Gives `p99(work, full_updates)`: milliseconds by kind of request, while `work()` runs."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, intel, fleet, known))
    process.start()
    theirs.close()

    def p99(work, full_updates=False):
        ours.send(full_updates)
        ours.recv()
        work()
        ours.send("stop")
        return ours.recv()

    try:
        yield p99
    finally:
        process.kill()
        process.join()


def _serve(pipe, intel, fleet, known):
    routine = _Routine(intel, fleet, known)
    while True:
        steps = routine.steps | ({FULL_UPDATES: (routine.full_update, 0.2)} if pipe.recv() else {})
        for _ in range(10 if FULL_UPDATES in steps else 1):
            routine.full_update()  # so that each worker has built it
        stop = threading.Event()
        with ThreadPoolExecutor(len(steps)) as pool:
            runs = {kind: pool.submit(_p99, *step, stop) for kind, step in steps.items()}
            pipe.send("started")
            pipe.recv()
            stop.set()
        pipe.send({kind: run.result() for kind, run in runs.items()})


def _p99(step, pause, stop):
    taken = []
    while len(taken) < 2 or not stop.wait(pause):
        started = time.perf_counter()
        step()
        taken.append((time.perf_counter() - started) * 1000)
    return quantiles(taken, n=100, method="inclusive")[-1]


class _Routine:
    def __init__(self, intel, fleet, known):
        self._intel, self._fleet = intel, fleet
        self._known, self._numbers = itertools.cycle(known), itertools.count()
        self._alerts = _receiver(fleet)
        hosts = ({"hostname": f"host-{n}", "os": "linux", "version": "1"} for n in range(_AGENTS))
        made = (
            fleet.post("/api/agents/register", encode(host), status=200).json()["data"]
            for host in hosts
        )
        self._agents = itertools.cycle(
            [(f"/api/agents/{each['id']}", fleet.with_key(each["agentKey"])) for each in made]
        )
        self._version = self.full_update().json()["data"]["version"]
        # Each with the pause that follows it.
        self.steps = {
            "lookups": (self._look_up, 0.01),
            "heartbeats": (self._beat, 0.01),
            "updates": (self._update, 0.02),
            "reports": (self._report, 0.05),
            "alerts": (self._alert, 0.03),
        }

    def full_update(self):
        return next(self._agents)[1].get(_UPDATE, {"Accept-Encoding": "gzip"})

    def _look_up(self):
        value = next(self._known)
        check(self._intel.get(LOOKUP + value).json()["data"]["sightings"], f"{value} is unknown")

    def _beat(self):
        path, agent = next(self._agents)
        agent.post(f"{path}/heartbeat", encode(HEARTBEAT), status=200)

    def _update(self):
        answer = next(self._agents)[1].get(f"{_UPDATE}?currentVersion={self._version}")
        self._version = answer.json()["data"]["version"]

    def _report(self):
        """Of a kind that no list holds, so that none is built again."""
        threat = {"type": "email", "value": f"a{next(self._numbers)}@b.example", "source": "bench"}
        self._intel.post("/api/threats", encode({"threats": [threat]}))

    def _alert(self):
        (path, agent), number = next(self._agents), next(self._numbers)
        event = attempt(attacker(number), str(number)) | {"severity": "low"}
        agent.post(f"{path}/events", encode({"events": [event]}), status=200)
        self._alerts.get(timeout=300)


def _receiver(fleet):
    """A channel on loopback, and the queue of what arrives on it."""
    arrived = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            arrived.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    fleet.post(
        "/api/channels", encode({"name": "ours", "url": url, "events": ["threats_reported"]})
    )
    return arrived

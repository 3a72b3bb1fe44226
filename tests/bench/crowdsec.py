"""The peer: CrowdSec's Local API on loopback."""

import secrets
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from tests.bench.client import Answer, Client, batches, encode
from tests.bench.crowdsec_setup import configure, cscli, program
from tests.bench.servers import serving
from tests.support.backends import reserved_ports

_AGENT = {"User-Agent": "bench/1.0"}


@contextmanager
def running_crowdsec(folder, *, writers_overlap=False):
    home, secret = folder / "crowdsec", secrets.token_hex(16)
    with reserved_ports() as port:
        config = configure(home, port, writers_overlap=writers_overlap)
        cscli(config, "machines", "add", "bench", "--password", secret)
        cscli(config, "bouncers", "add", "bench", "--key", secret)
        command = [program("crowdsec"), "-c", config, "-no-cs", "-no-capi"]
        with serving(command, port, stdout=subprocess.DEVNULL):
            yield CrowdSec(f"http://127.0.0.1:{port}", secret, home / "crowdsec.db")


class CrowdSec:
    name = "CrowdSec"

    def __init__(self, url, secret, database):
        login = encode({"machine_id": "bench", "password": secret, "scenarios": []})
        token = Client(url, _AGENT).post("/v1/watchers/login", login, status=200).json()["token"]
        self.client = Client(url, _AGENT | {"X-Api-Key": secret})
        self._watcher = Client(url, _AGENT | {"Authorization": f"Bearer {token}"})
        self._database = database

    def load(self, values, connections=1) -> float:
        """Decisions a second in its best case: each request is one alert of 100 decisions."""
        return self._send([[_alert(batch)] for batch in batches(values)], len(values), connections)

    def report(self, values, connections=1) -> float:
        """Decisions a second when each has its own alert, as each threat is its own report."""
        requests = [[_alert([value]) for value in batch] for batch in batches(values)]
        return self._send(requests, len(values), connections)

    def stored(self) -> int:
        with closing(sqlite3.connect(f"file:{self._database}?mode=ro", uri=True)) as database:
            return database.execute("SELECT count(*) FROM decisions").fetchone()[0]

    def lists(self, path, value) -> bool:
        return [found["value"] for found in self.client.get(path + value).json() or []] == [value]

    def pull(self) -> Answer:
        return self.client.get("/v1/decisions/stream?startup=true", {"Accept-Encoding": "gzip"})

    def entries(self, pulled: Answer) -> set[str]:
        return {decision["value"] for decision in pulled.json()["new"]}

    def _send(self, requests, count, connections):
        _, seconds = self._watcher.post_all("/v1/alerts", [*map(encode, requests)], connections)
        return count / seconds


def _alert(values):
    now = datetime.now(UTC).isoformat(timespec="seconds")
    decision = {"type": "ban", "scope": "Ip", "duration": "24h", "origin": "cscli", "scenario": "b"}
    return {
        "scenario": "bench",
        "scenario_hash": "",
        "scenario_version": "",
        "message": "",
        "events": [],
        "events_count": 1,
        "capacity": 0,
        "leakspeed": "0",
        "simulated": False,
        "start_at": now,
        "stop_at": now,
        "source": {"scope": "Ip", "value": values[0], "ip": values[0]},
        "decisions": [decision | {"value": value} for value in values],
    }

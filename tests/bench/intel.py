"""Vedette's intel service as `vedette up` runs it, with a key whose requests are counted."""

import time
from contextlib import contextmanager

from tests.bench.client import Answer, Client, batches, encode
from tests.bench.quiet import wait_until_quiet
from tests.bench.report import check
from tests.bench.runs import Workers
from tests.bench.stacks import empty_stack
from tests.support.api import soon

BLOCKLIST = "/api/feeds/ip-blocklist"


@contextmanager
def running_intel(folder, environment=None):
    with empty_stack(folder, environment) as stack:
        yield Intel(stack)


class Intel:
    name = "Vedette"

    def __init__(self, stack):
        self.stack = stack
        self.workers = Workers(stack, "intel")
        wanted = {"name": "bench", "role": "operator", "rateLimit": 1_000_000_000}
        with stack.client("account") as account:
            key = account.post("/api/keys", json=wanted).raise_for_status().json()["data"]["key"]
        with stack.client("intel", key) as intel:
            soon(lambda: intel.get("/api/stats").is_success)
        self.client = Client(stack.url("intel"), {"Authorization": f"Bearer {key}"})
        check(self.client.get("/api/stats").headers["RateLimit-Limit"], "the key has no limit")

    def import_lines(self, lines) -> Answer:
        body = "\n".join(lines).encode()
        return self.client.post("/api/import?category=scanner", body, "text/plain")

    def load(self, values) -> None:
        new = self.import_lines(values).json()["data"]["new"]
        check(new == len(values), f"Vedette imported {new} of {len(values)} addresses")

    def report(self, values, connections=1, counted_as="new") -> float:
        """Indicators a second, in batches of 100."""
        bodies = [encode({"threats": [_threat(v) for v in batch]}) for batch in batches(values)]
        answers, seconds = self.client.post_all("/api/threats", bodies, connections)
        count = sum(answer.json()["data"][counted_as] for answer in answers)
        check(count == len(values), f"Vedette took {count} of {len(values)} as {counted_as}")
        return count / seconds

    def settle(self) -> None:
        """Wait out the work that writes leave behind, which would slow the next measurement."""
        time.sleep(1)  # the log is folded once a second
        wait_until_quiet(self.stack)

    def stored(self) -> int:
        return self.client.get("/api/stats").json()["data"]["totalIocs"]

    def lists(self, path, value) -> bool:
        found = self.client.get(path + value).json()["data"]
        return found["value"] == value and found["listed"]

    def pull(self) -> Answer:
        return self.client.get(BLOCKLIST, {"Accept-Encoding": "gzip"})

    def entries(self, pulled: Answer) -> set[str]:
        return {line for line in pulled.text().splitlines() if line and line[0] != "#"}


def _threat(value):
    return {"type": "ip", "value": value, "source": "bench", "category": "scanner"}

"""One organisation does costly things, while another's ordinary requests are timed."""

import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cache, partial

from tests.bench.addresses import addresses
from tests.bench.bystander import bystander
from tests.bench.client import Client, encode
from tests.bench.fleet_agents import attacker, attempt
from tests.bench.intel import BLOCKLIST
from tests.bench.intel_million import TAXII
from tests.bench.report import at_most, check, figure, under
from tests.bench.runs import Workers
from tests.support.api import soon

_VARIANTS = [
    f"format={form}&{narrowed}"
    for form in ("plain", "nftables", "rpz", "csv")
    for narrowed in ("comments=false", "maxReputation=60", "category=scanner")
]
_HOST = {"hostname": "noisy", "os": "linux", "version": "1"}


def measure(intel, folder, known, quick):
    seconds = 2 if quick else 5
    intel.stack.restart()  # so that no worker's memory holds what an earlier scenario asked for
    intel.settle()
    workers = [Workers(intel.stack, service) for service in ("intel", "fleet")]
    noisy = Neighbour(*_organisation(intel.stack, "noisy"), seconds)
    acts = {
        "asks for 12 variants of a blocklist": noisy.pull_variants,
        "stalls 16 full updates": noisy.stall_updates,
        "has webhooks that hang": noisy.hang_webhooks,
        "stores and lists large policies": noisy.store_policies,
        "abandons 31 MiB of empty records": partial(noisy.abandon_imports, (31 << 20) // 3),
        "abandons as many as a document may hold": partial(noisy.abandon_imports, 999_000),
        "asks for filtered and deep pages": noisy.page_deeply,
        "allowlists a /8": noisy.allow_a_wide_range,
    }
    with bystander(*_organisation(intel.stack, "bystander"), known) as p99:

        @cache
        def quiet(full_updates):
            return p99(partial(time.sleep, seconds if full_updates else 2 * seconds), full_updates)

        p99(partial(time.sleep, 1))  # a first answer is slow, and would flatter every ratio
        for name, act in acts.items():
            intel.settle()
            full_updates = act == noisy.stall_updates
            before = quiet(full_updates)
            for each in workers:
                each.reset_peaks()
            disturbed = p99(act, full_updates)
            yield from _results(f"While a neighbour {name}", before, disturbed, workers)


def _results(work, quiet, disturbed, workers):
    each = (f"{kind} {figure(quiet[kind])} to {figure(disturbed[kind])}" for kind in quiet)
    print(f"  p99 in ms: {', '.join(each)}", file=sys.stderr)
    kind = max(quiet, key=lambda kind: disturbed[kind] / quiet[kind])
    worst = f"{work}: the worst p99 ({kind})"
    yield at_most(worst, disturbed[kind], quiet[kind], 3, unit="ms", against="quiet")
    peak = max(each.largest().peak for each in workers)
    yield under(f"{work}: a worker's peak memory", peak, 400, unit="MB")


def _organisation(stack, name):
    """Clients of intel and fleet, as the admin of a new organisation with no rate limit."""
    org = {"id": name, "name": name, "tier": "enterprise", "trusted": True}
    key = {"name": name, "role": "admin", "org_id": name, "rateLimit": 1_000_000_000}
    with stack.client("account") as account:
        account.post("/api/orgs", json=org).raise_for_status()
        token = account.post("/api/keys", json=key).raise_for_status().json()["data"]["key"]
    for service in ("intel", "fleet"):
        with stack.client(service, token) as client:
            soon(lambda client=client: client.get("/api/audit-log").is_success)
    return [Client(stack.url(service), {}).with_key(token) for service in ("intel", "fleet")]


class Neighbour:
    def __init__(self, intel: Client, fleet: Client, seconds: float):
        self._intel, self._fleet, self._seconds = intel, fleet, seconds

    def pull_variants(self):
        def pull(query):
            answer = self._intel.get(f"{BLOCKLIST}?{query}", {"Accept-Encoding": "gzip"})
            check(len(answer.body) > 100_000, f"the blocklist with {query} is short")

        with ThreadPoolExecutor(len(_VARIANTS)) as pool:
            list(pool.map(pull, _VARIANTS))

    def stall_updates(self):
        with ExitStack() as stack:
            for _ in range(16):
                agent = self._enrol()[1]
                connection = stack.enter_context(closing(agent.connect()))
                connection.request("GET", "/api/feeds/agent-update", headers=agent.headers)
            time.sleep(self._seconds)

    def hang_webhooks(self):
        with socket.create_server(("127.0.0.1", 0), backlog=1000) as silent:
            url = f"http://127.0.0.1:{silent.getsockname()[1]}"
            forms = [
                {"name": f"c{n}", "url": url, "events": ["threats_reported"]} for n in range(32)
            ]
            made = [self._fleet.post("/api/channels", encode(form)).json() for form in forms]
            path, agent = self._enrol()
            for number in range(10):
                events = [attempt(attacker(number), str(number))]
                agent.post(f"{path}/events", encode({"events": events}), status=200)
            time.sleep(self._seconds)
            for channel in made:
                self._fleet.status("DELETE", f"/api/channels/{channel['data']['id']}")

    def store_policies(self):
        """A hundred of a megabyte, and a hundred of each smaller size until they are taken."""
        for kilobytes in (1000, 240, 60, 14):
            rule = {"type": "alert", "config": {"trigger": "brute_force", "note": "x" * 1900}}
            policies = ({"name": f"p{n}", "rules": [rule] * (kilobytes // 2)} for n in range(100))
            if 201 in {self._fleet.status("POST", "/api/policy", encode(p)) for p in policies}:
                break
        self._repeat(lambda: self._fleet.get("/api/policy?limit=100"))

    def abandon_imports(self, records):
        body = b"[" + b"{}," * records + b"{}]"

        def abandon():
            with closing(self._intel.connect()) as connection:
                connection.request("POST", "/api/import", body, self._intel.headers)
                time.sleep(1)

        self._repeat(abandon)

    def page_deeply(self):
        collection = self._intel.get(TAXII).json()["collections"][0]["id"]
        last_page = self._intel.get("/api/iocs").json()["pagination"]["pages"]
        paths = [
            f"/api/iocs?page={last_page}",
            "/api/iocs?source=nobody",
            "/api/iocs?category=scanner&maxReputation=30",
            f"{TAXII}{collection}/objects/?match[id]=indicator--{collection}",
        ]
        with ThreadPoolExecutor(len(paths)) as pool:
            list(pool.map(lambda path: self._repeat(partial(self._intel.get, path)), paths))

    def allow_a_wide_range(self):
        entry = {"value": f"{addresses(0, 1)[0]}/8", "reason": "bench", "confirm": True}
        self._intel.post("/api/allowlist", encode(entry))
        time.sleep(self._seconds)

    def _enrol(self):
        made = self._fleet.post("/api/agents/register", encode(_HOST), status=200).json()["data"]
        return f"/api/agents/{made['id']}", self._fleet.with_key(made["agentKey"])

    def _repeat(self, work):
        until = time.monotonic() + self._seconds
        while time.monotonic() < until:
            work()

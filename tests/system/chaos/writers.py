"""Clients that write steadily, retry as the docs tell them to, and note what was acknowledged."""

import random
import secrets
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from typing import NamedTuple

import httpx

from tests.support.samples import brute_force, fresh, fresh_ip, threat

OWNERS = {
    "threat": "intel",
    "agent": "fleet",
    "event": "fleet",
    "policy": "fleet",
    "key": "account",
}


class Way(NamedTuple):
    """How the writers reach a service, and how long they rest between writes."""

    client: httpx.Client
    urls: Callable[[str], list[str]]
    pause: float


class Writers:
    """Each write carries a value of its own, by which it can be counted afterwards."""

    def __init__(self, deployment):
        self.acknowledged = {kind: [] for kind in OWNERS}
        self.forgotten = {kind: [] for kind in OWNERS}
        self.retried = Counter()
        self.refused = []
        self._direct = Way(deployment.client, deployment.urls, pause=0.15)
        self._way = self._direct
        self._token = deployment.token
        self._threads = []
        self._finish = threading.Event()
        self._abandon = threading.Event()
        self._reporter = None

    @property
    def busy(self):
        return any(thread.is_alive() for thread in self._threads)

    @property
    def counts(self):
        return {kind: len(values) for kind, values in self.acknowledged.items()}

    @contextmanager
    def writing(self, *services, way=None):
        self._way = way or self._direct
        self._reporter = self._reporter or self._register()
        self._finish.clear()
        self._abandon.clear()
        self._threads = [
            threading.Thread(target=self._keep_writing, args=[kind], daemon=True)
            for kind, owner in OWNERS.items()
            if owner in services or not services
        ]
        for thread in self._threads:
            thread.start()
        try:
            yield
        finally:
            self.finish()
            self._abandon.set()
            for thread in self._threads:
                thread.join()

    def finish(self):
        """Each ends with one write that was begun after this call."""
        self._finish.set()

    def forget(self, service, since):
        """Give up what a restore has taken from a service: all after the counts in `since`."""
        for kind, values in self.acknowledged.items():
            if OWNERS[kind] == service:
                self.forgotten[kind] += values[since[kind] :]
                del values[since[kind] :]

    def _keep_writing(self, kind):
        write = getattr(self, f"_write_{kind}")
        try:
            while not self._finish.wait(self._way.pause):
                self.acknowledged[kind].append(write())
            self.acknowledged[kind].append(write())
        except Exception as error:
            self.refused.append(f"{kind}: {error!r}")

    def _post(self, service, path, body, token=None):
        headers = {
            "Authorization": f"Bearer {token or self._token}",
            "Idempotency-Key": secrets.token_hex(16),
        }
        while True:
            url = random.choice(self._way.urls(service)) + path
            try:
                answer = self._way.client.post(url, json=body, headers=headers)
            except httpx.TransportError as error:
                self.retried[type(error).__name__] += 1
            else:
                if answer.is_success:
                    return answer.json()["data"]
                assert answer.status_code == 503, f"{answer.status_code} {answer.text}"
                self.retried["503"] += 1
            assert not self._abandon.wait(0.1), "never acknowledged"

    def _register(self):
        host = {"hostname": fresh("host"), "os": "linux", "version": "1.0.0"}
        agent = self._post("fleet", "/api/agents/register", host)
        if self._reporter is None:
            self.acknowledged["agent"].append(host["hostname"])
        return agent

    def _write_agent(self):
        return self._register()["hostname"]

    def _write_threat(self):
        self._post("intel", "/api/threats", {"threats": [threat(value := fresh_ip())]})
        return value

    def _write_event(self):
        path, attacker = f"/api/agents/{self._reporter['id']}/events", fresh_ip()
        self._post("fleet", path, {"events": [brute_force(attacker)]}, self._reporter["agentKey"])
        return attacker

    def _write_policy(self):
        name = fresh("policy")
        self._post("fleet", "/api/policy", {"name": name, "rules": [{"type": "block_ip"}]})
        return name

    def _write_key(self):
        """A key is shown once, so a retry makes another. Its id tells the two apart."""
        return self._post("account", "/api/keys", {"name": "chaos", "role": "viewer"})["id"]
